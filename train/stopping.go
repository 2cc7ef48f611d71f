package train

import (
	"context"
	"errors"
	"fmt"
)

// Interrupted is the error of a run whose context ended, and which has saved a checkpoint.
type Interrupted struct {
	Checkpoint string
	Err        error // the context's
}

func (e *Interrupted) Error() string { return "interrupted; the run is saved in " + e.Checkpoint }

func (e *Interrupted) Unwrap() error { return e.Err }

// stopped saves what an interrupted run has learnt, and returns the error to report.
func (r *run) stopped(ctx context.Context, err error) error {
	cause := ctx.Err()
	if cause == nil && errors.Is(err, context.Canceled) { // It was another rank's context.
		cause = context.Canceled
	}
	switch {
	case r.checkpointPath == "" || !r.started:
	case errors.Is(err, ErrDiverged):
		return r.withCheckpointVerdict(err)
	case cause != nil && (r.state.Steps > 0 || r.state.HeadFitted):
		if failure := r.saveCheckpoint(); failure != nil {
			return fmt.Errorf("%w, and no checkpoint was saved: %w", cause, failure)
		}
		return &Interrupted{r.checkpointPath, cause}
	}
	return err
}

// withCheckpointVerdict tells a diverged run what its checkpoint is worth. Weights are known to be
// good only once the step after them has had a sane loss.
func (r *run) withCheckpointVerdict(err error) error {
	switch {
	case r.savedSteps == nil:
		return err
	case *r.savedSteps < r.state.Steps:
		return fmt.Errorf("%w; the last good checkpoint is %s", err, r.checkpointPath)
	default:
		return fmt.Errorf("%w; the checkpoint %s holds these same weights", err, r.checkpointPath)
	}
}
