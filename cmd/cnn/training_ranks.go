package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/train"
)

// onEachRank wraps a training command for mpirun. Only rank 0 prints, and it reports the others'
// errors too. They exit with 0, since mpirun would otherwise end rank 0 before it has had its say.
func (j *trainingJob) onEachRank(body func(*cobra.Command) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) (err error) {
		if j.ranks, err = train.JoinRanks(); err != nil {
			return err
		}
		defer j.ranks.Close()
		if j.ranks.Rank() > 0 {
			cmd.SetOut(io.Discard)
			cmd.SetErr(io.Discard)
			_ = j.ranks.Meet(body(cmd))
			return nil
		}
		if j.ranks.Size() > 1 {
			logf(cmd, "Training on %d ranks; cores of rank 0: %d.", j.ranks.Size(), j.ranks.Cores())
		}
		return j.ranks.Meet(body(cmd))
	}
}
