//go:build mpi

// The calls to MPI that openmpi.go makes.

#include <mpi.h>
#include <stdint.h>
#include <time.h>

// MPI's own wait spins, and would take a core from the backward pass. It also moves bytes only
// while it is called, so this calls it in bursts. A quick burst has moved nothing, and doubles the sleep.
static void await(MPI_Request request) {
	const long shortest = 25000, longest = 800000; // nanoseconds
	struct timespec pause = {0, shortest};
	for (;;) {
		double start = MPI_Wtime();
		for (int tests = 0, done = 0; tests < 8; tests++) {
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
			if (done) return;
		}
		if (MPI_Wtime() - start > 50e-6) {
			pause.tv_nsec = shortest;
			continue;
		}
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < longest) pause.tv_nsec *= 2;
	}
}

// narrow rounds to the nearest bfloat16, and ties to even.
static inline uint16_t narrow(float value) {
	union { float value; uint32_t word; } bits = {.value = value};
	return (bits.word + 0x7fff + (bits.word >> 16 & 1)) >> 16;
}

static inline float widen(uint16_t half) {
	union { float value; uint32_t word; } bits = {.word = (uint32_t)half << 16};
	return bits.value;
}

// The loops over bfloat16 are compiled twice on x86-64, since SSE2 takes longer over them than TCP does.
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

VECTORISED static void narrow_all(uint16_t *restrict halves, const float *restrict values, int count) {
	for (int i = 0; i < count; i++) halves[i] = narrow(values[i]);
}

VECTORISED static void widen_all(float *restrict values, const uint16_t *restrict halves, int count) {
	for (int i = 0; i < count; i++) values[i] = widen(halves[i]);
}

VECTORISED static void add_all(uint16_t *restrict sums, const uint16_t *restrict terms, int count) {
	for (int i = 0; i < count; i++) sums[i] = narrow(widen(sums[i]) + widen(terms[i]));
}

static void add_halves(void *terms, void *sums, int *count, MPI_Datatype *type) { add_all(sums, terms, *count); }

static MPI_Op bfloat16_sum; // MPI has none of its own.

static int start(int *rank, int *size) {
	int provided;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	MPI_Op_create(add_halves, 1, &bfloat16_sum);
	return provided >= MPI_THREAD_SERIALIZED;
}

static void sum(float *values, int count) {
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
	await(request);
}

static void sum_rounded(float *values, uint16_t *halves, int count) {
	MPI_Request request;
	narrow_all(halves, values, count);
	MPI_Iallreduce(MPI_IN_PLACE, halves, count, MPI_UINT16_T, bfloat16_sum, MPI_COMM_WORLD, &request);
	await(request);
	widen_all(values, halves, count);
}

static void gather_length(int64_t length, int64_t *lengths) {
	MPI_Request request;
	MPI_Iallgather(&length, 1, MPI_INT64_T, lengths, 1, MPI_INT64_T, MPI_COMM_WORLD, &request);
	await(request);
}

static void broadcast(void *bytes, int count, int from) {
	MPI_Request request;
	MPI_Ibcast(bytes, count, MPI_BYTE, from, MPI_COMM_WORLD, &request);
	await(request);
}
