package learn

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Kind is a kind of model.
type Kind string

// The kinds. All but the last can be built.
const (
	Linear   Kind = "linear"
	Tree     Kind = "tree"
	MLP      Kind = "mlp"
	CNN      Kind = "cnn"
	Student  Kind = "student"
	Baseline Kind = "baseline"
)

// Kinds lists the kinds that can be built, the simplest first.
func Kinds() []Kind { return []Kind{Linear, Tree, MLP, CNN, Student} }

// ParseCommand gives the kinds, among those on offer, that "build" or "build_KIND" asks for.
func ParseCommand(command string, offered []Kind) ([]Kind, error) {
	commands := []string{"build"}
	for _, kind := range offered {
		commands = append(commands, "build_"+string(kind))
	}
	switch i := slices.Index(commands, command); i {
	case -1:
		return nil, fmt.Errorf("there is no command %.100q; there are %s", command, strings.Join(commands, ", "))
	case 0:
		return offered, nil
	default:
		return offered[i-1 : i], nil
	}
}

// kindsFor is [ParseCommand] for a learner, whose "build" may leave out a kind that it builds when asked by name.
func (c *Config) kindsFor(command string) ([]Kind, error) {
	if command == "build" {
		return c.Kinds, nil
	}
	return ParseCommand(command, c.offered)
}

// schedule is a command, and the times at which it is given.
type schedule struct {
	cron.Schedule
	kinds []Kind
}

func parseSchedule(text string, c *Config) (s schedule, err error) {
	command, times := "build", text
	if kind, rest, found := strings.Cut(text, "="); found && !strings.HasSuffix(kind, "TZ") {
		command, times = "build_"+kind, rest
	}
	if s.kinds, err = c.kindsFor(command); err != nil {
		return s, fmt.Errorf("the schedule %q is for a kind that is not among %v", text, c.offered)
	}
	if times = strings.TrimSpace(times); !strings.Contains(times, " ") && strings.Contains(times, "=") {
		err = errors.New("it has only a time zone") // The parser would panic.
	} else if s.Schedule, err = cron.ParseStandard(times); err == nil && s.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	if err != nil {
		return s, fmt.Errorf(`the schedule %q: %w; write it like "0 3 * * *", "@hourly" or "cnn=@every 6h"`, text, err)
	}
	return s, nil
}
