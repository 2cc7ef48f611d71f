//go:build !mpi

package main

import "testing"

func TestRanksAreRefusedWithoutMPI(t *testing.T) {
	inTrainingFolder(t)
	for _, variable := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "4")
			runCLI(t, trainArgs()...).expect(t, exitFailure, "one of 4 ranks", "-tags mpi")
			runCLI(t, "finetune", "--from", "zoo/lenet5").expect(t, exitFailure, "-tags mpi")
		})
	}
	if fileExists("model.zip") {
		t.Error("a model was written")
	}
	t.Setenv("OMPI_COMM_WORLD_SIZE", "1")
	runCLI(t, trainArgs()...).expect(t, exitDone)
}
