//go:build emulate_vnni

// Package vnni lets tests run the AVX-VNNI kernels on a processor that has only AVX2. QEMU lacks the
// instruction, so a handler of SIGILL decodes it and computes it in the saved registers.
package vnni

/*
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

// lane finds four bytes of a YMM register in the XSAVE area, which keeps its two halves apart.
static void *lane(ucontext_t *context, int ymm, int i) {
	return (char *)context->uc_mcontext.fpregs + (i < 4 ? 160 : 576) + 16*ymm + 4*(i%4);
}

static void emulate(int signal, siginfo_t *info, void *saved) {
	ucontext_t *context = saved;
	uint8_t *code = (uint8_t *)context->uc_mcontext.gregs[REG_RIP];
	// VPDPBUSD on three registers: VEX.256.66.0F38.W0 50 /r
	if (code[0] != 0xc4 || (code[1] & 0x1f) != 2 || (code[2] & 0x87) != 5 || code[3] != 0x50 || code[4] < 0xc0) abort();
	int sum = (~code[1] >> 4 & 8) | (code[4] >> 3 & 7), a = ~code[2] >> 3 & 15, b = (~code[1] >> 2 & 8) | (code[4] & 7);
	for (int i = 0; i < 8; i++) {
		uint8_t *x = lane(context, a, i);
		int8_t *y = lane(context, b, i);
		*(uint32_t *)lane(context, sum, i) += x[0]*y[0] + x[1]*y[1] + x[2]*y[2] + x[3]*y[3];
	}
	context->uc_mcontext.gregs[REG_RIP] += 5;
}

static void install(void) {
	struct sigaction action = {.sa_sigaction = emulate, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	sigfillset(&action.sa_mask);
	sigaction(SIGILL, &action, NULL);
}
*/
import "C"

import "golang.org/x/sys/cpu"

func init() {
	C.install()
	cpu.X86.HasAVXVNNI = true
}
