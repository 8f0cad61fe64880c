// Runs a CUDA kernel on the host. Each thread of a block is a coroutine.
//
// A warp runs alone until all its threads reach __syncthreads, and odd blocks take their warps in reverse,
// so a missing barrier gives wrong numbers.
#include <math.h>
#include <stdlib.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace shim {
enum State { running, at_barrier, finished };
const unsigned warp_size = 32, most_threads = 1024, stack_bytes = 1 << 15;
static ucontext_t scheduler, contexts[most_threads];
static State states[most_threads];
static char stacks[most_threads][stack_bytes];
static double lanes[warp_size];
static void (*body)();

static void pause() { swapcontext(&contexts[threadIdx.x], &scheduler); }

static void thread() {
    body();
    states[threadIdx.x] = finished;
}

// False if the threads of the warp part ways, which CUDA leaves undefined.
static bool run_warp(unsigned first) {
    do {
        for (threadIdx.x = first; threadIdx.x < first + warp_size; threadIdx.x++)
            swapcontext(&scheduler, &contexts[threadIdx.x]);
        for (unsigned each = first; each < first + warp_size; each++)
            if (states[each] != states[first]) return false;
    } while (states[first] == running);
    return true;
}

static bool run_block() {
    unsigned warps = blockDim.x / warp_size;
    for (unsigned each = 0; each < blockDim.x; each++) {
        getcontext(&contexts[each]);
        contexts[each].uc_stack = {stacks[each], 0, stack_bytes};
        contexts[each].uc_link = &scheduler;
        makecontext(&contexts[each], thread, 0);
    }
    do {
        for (unsigned each = 0; each < blockDim.x; each++) states[each] = running;
        for (unsigned warp = 0; warp < warps; warp++)
            if (!run_warp(warp_size * (blockIdx.x % 2 ? warps - 1 - warp : warp))) return false;
        for (unsigned each = 0; each < blockDim.x; each++)
            if (states[each] != states[0]) return false;
    } while (states[0] == at_barrier);
    return true;
}

static bool launch(unsigned blocks, unsigned threads, void (*kernel)()) {
    body = kernel, gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        if (!run_block()) return false;
    return true;
}
}  // namespace shim

static void __syncthreads() {
    shim::states[threadIdx.x] = shim::at_barrier;
    shim::pause();
}

template <typename Value>
static Value __shfl_xor_sync(unsigned, Value value, int distance) {
    shim::lanes[threadIdx.x % shim::warp_size] = value;
    shim::pause();
    value = shim::lanes[(threadIdx.x % shim::warp_size) ^ distance];
    shim::pause();
    return value;
}
