package mpi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The last byte of a message says what the rest is. An empty message is an empty payload.
const (
	isPayload byte = iota
	isFailure
	isInterruption
)

// Meet waits for all ranks. It returns err, or else the error that another rank came with.
func (g *Group) Meet(err error) error {
	if g != nil { // Each step calls it, and a process that works alone then allocates nothing.
		_, err = g.exchange(nil, err)
	}
	return err
}

// Gather gives every rank's payload, in the order of the ranks.
func (g *Group) Gather(payload []byte) ([][]byte, error) { return g.exchange(payload, nil) }

// Broadcast gives every rank the payload of rank 0.
func (g *Group) Broadcast(payload []byte) ([]byte, error) {
	if g.Rank() > 0 {
		payload = nil
	}
	all, err := g.Gather(payload)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func (g *Group) exchange(payload []byte, err error) ([][]byte, error) {
	switch {
	case g == nil:
		return [][]byte{payload}, err
	case g.failure != nil && err == nil:
		return nil, g.failure
	case g.failure != nil:
		return nil, err
	case errors.Is(err, context.Canceled):
		payload = []byte{isInterruption}
	case err != nil:
		payload = append([]byte(err.Error()), isFailure)
	case len(payload) > 0:
		payload = append(slices.Clip(payload), isPayload)
	}
	all := g.transport.Gather(payload)
	if errors.Is(err, ErrElsewhere) {
		err = nil
	}
	for rank, message := range all {
		if len(message) == 0 {
			continue
		}
		all[rank] = message[:len(message)-1]
		switch kind := message[len(message)-1]; {
		case err != nil && !errors.Is(err, ErrElsewhere) || kind == isPayload:
		case kind == isInterruption:
			err = context.Canceled
		case string(all[rank]) == ErrElsewhere.Error():
			err = ErrElsewhere
		default:
			err = fmt.Errorf("rank %d: %s", rank, all[rank])
		}
	}
	if g.failure = err; err != nil {
		return nil, err
	}
	return all, nil
}

// ErrElsewhere stands for the error of another rank until Meet, which replaces it by that error.
var ErrElsewhere = errors.New("another rank failed")

// Agree fails on every rank unless all have the same facts, which are keyed by what to call them.
// The error starts with problem and ends with advice.
func (g *Group) Agree(facts map[string]string, problem, advice string) error {
	mine, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	all, err := g.Gather(mine)
	if err != nil {
		return err
	}
	rank := slices.IndexFunc(all, func(theirs []byte) bool { return !bytes.Equal(theirs, all[0]) })
	if rank < 0 {
		return nil
	}
	var first, other map[string]string
	if err := errors.Join(json.Unmarshal(all[0], &first), json.Unmarshal(all[rank], &other)); err != nil {
		return fmt.Errorf("%s; %s", problem, advice)
	}
	names := maps.Clone(first)
	maps.Copy(names, other)
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if first[name] != other[name] {
			differences = append(differences, fmt.Sprintf("%s is %q on rank 0 and %q on rank %d", name, first[name], other[name], rank))
		}
	}
	return fmt.Errorf("%s: %s; %s", problem, strings.Join(differences, ", "), advice)
}
