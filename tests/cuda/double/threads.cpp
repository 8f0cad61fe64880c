// Runs a CUDA kernel on the host. Each thread of a block is a coroutine.
//
// A warp runs alone until all its threads reach __syncthreads, and odd blocks take their warps in reverse,
// so a missing barrier gives wrong numbers.
#include <string.h>
#include <ucontext.h>

extern "C" {
struct Place { unsigned x; } threadIdx, blockIdx;
}

namespace {
enum State { running, at_barrier, finished };
const unsigned warp_size = 32, most_threads = 1024, stack_bytes = 1 << 15;
ucontext_t scheduler, contexts[most_threads];
State states[most_threads];
char stacks[most_threads][stack_bytes], lanes[warp_size][8];
void (*body)(const void*);
const void* parameter;

void pause() { swapcontext(&contexts[threadIdx.x], &scheduler); }

void thread() {
    body(parameter);
    states[threadIdx.x] = finished;
}

// False if the threads of the warp part ways, which CUDA leaves undefined.
bool run_warp(unsigned first) {
    do {
        for (threadIdx.x = first; threadIdx.x < first + warp_size; threadIdx.x++)
            swapcontext(&scheduler, &contexts[threadIdx.x]);
        for (unsigned each = first; each < first + warp_size; each++)
            if (states[each] != states[first]) return false;
    } while (states[first] == running);
    return true;
}

bool run_block(unsigned threads) {
    unsigned warps = threads / warp_size;
    for (unsigned each = 0; each < threads; each++) {
        getcontext(&contexts[each]);
        contexts[each].uc_stack = {stacks[each], 0, stack_bytes};
        contexts[each].uc_link = &scheduler;
        makecontext(&contexts[each], thread, 0);
    }
    do {
        for (unsigned each = 0; each < threads; each++) states[each] = running;
        for (unsigned warp = 0; warp < warps; warp++)
            if (!run_warp(warp_size * (blockIdx.x % 2 ? warps - 1 - warp : warp))) return false;
        for (unsigned each = 0; each < threads; each++)
            if (states[each] != states[0]) return false;
    } while (states[0] == at_barrier);
    return true;
}
}  // namespace

// Threads that never meet need no coroutines.
extern "C" bool launch(unsigned blocks, unsigned threads, void (*kernel)(const void*), const void* given, bool meets) {
    body = kernel, parameter = given;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        if (meets && !run_block(threads)) return false;
        for (threadIdx.x = 0; !meets && threadIdx.x < threads; threadIdx.x++) kernel(given);
    }
    return true;
}

extern "C" void __syncthreads() {
    states[threadIdx.x] = at_barrier;
    pause();
}

extern "C" void exchange_in_warp(void* value, unsigned bytes, unsigned bit) {
    memcpy(lanes[threadIdx.x % warp_size], value, bytes);
    pause();
    memcpy(value, lanes[(threadIdx.x % warp_size) ^ bit], bytes);
    pause();
}
