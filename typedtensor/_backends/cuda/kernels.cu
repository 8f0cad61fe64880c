// The fused kernels. A typedef of T, as float or double, goes in front of this source, which needs no headers.
// Arrays are contiguous, and a block has a whole number of warps.

struct Sum {
    __device__ T operator()(T left, T right) const { return left + right; }
};

struct Greater {
    __device__ T operator()(T left, T right) const { return fmax(left, right); }
};

// Combines one value from each thread of the block. All of them must call it, and all get the result.
template <typename Combine>
__device__ T over_block(T value, Combine combine) {
    __shared__ T of_warp[32];
    for (int distance = 16; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(0xffffffffu, value, distance));
    if (blockDim.x == 32) return value;
    __syncthreads();  // A slower warp may still be reading what the previous call left.
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (unsigned warp = 1; warp < blockDim.x / 32; warp++) value = combine(value, of_warp[warp]);
    return value;
}

// A kernel on rows runs one block for each row.
#define ROW_START ((long long)blockIdx.x * width)
#define ALONG_ROW(i) for (long long i = threadIdx.x; i < width; i += blockDim.x)
#define EACH_ELEMENT(i)                                                            \
    for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < count; \
         i += (long long)gridDim.x * blockDim.x)

// A NaN is left out of the greatest element, and then spoils the whole row through the sum.
extern "C" __global__ void softmax(T* out, const T* x, long long width, bool logarithm) {
    out += ROW_START, x += ROW_START;
    T greatest = x[0], total = 0;
    ALONG_ROW(i) greatest = fmax(greatest, x[i]);
    greatest = over_block(greatest, Greater());
    ALONG_ROW(i) total += exp(x[i] - greatest);
    total = over_block(total, Sum());
    T log_total = log(total);
    ALONG_ROW(i) out[i] = logarithm ? (x[i] - greatest) - log_total : exp(x[i] - greatest) / total;
}

extern "C" __global__ void softmax_gradient(
    T* out, const T* result, const T* grad, long long width, bool logarithm) {
    out += ROW_START, result += ROW_START, grad += ROW_START;
    T total = 0;
    ALONG_ROW(i) total += logarithm ? grad[i] : grad[i] * result[i];
    total = over_block(total, Sum());
    ALONG_ROW(i) out[i] = logarithm ? grad[i] - exp(result[i]) * total : (grad[i] - total) * result[i];
}

struct Moments {
    // `rest` is what rounding left of the mean, which matters where that dwarfs the deviations.
    T mean, rest, scale;
    __device__ T deviation(T value) const { return (value - mean) - rest; }
};

// Several passes, since the mean square less the squared mean cancels.
__device__ Moments moments_of(const T* x, long long width, T eps, bool centered) {
    T total = 0, left = 0, squares = 0;
    Moments moments = {0, 0, 0};
    if (centered) {
        ALONG_ROW(i) total += x[i];
        moments.mean = over_block(total, Sum()) / width;
        ALONG_ROW(i) left += x[i] - moments.mean;
        moments.rest = over_block(left, Sum()) / width;
    }
    ALONG_ROW(i) squares += moments.deviation(x[i]) * moments.deviation(x[i]);
    moments.scale = 1 / sqrt(over_block(squares, Sum()) / width + eps);
    return moments;
}

// `weight` and `bias` may be null. Without `centered` this is the root-mean-square norm.
extern "C" __global__ void layer_norm(
    T* out, const T* x, const T* weight, const T* bias, long long width, T eps, bool centered) {
    out += ROW_START, x += ROW_START;
    Moments moments = moments_of(x, width, eps, centered);
    ALONG_ROW(i) {
        T value = moments.deviation(x[i]) * moments.scale;
        if (weight) value *= weight[i];
        out[i] = bias ? value + bias[i] : value;
    }
}

// The gradient of the weight is the sum of the rows of `for_weight`.
extern "C" __global__ void layer_norm_gradient(
    T* out, T* for_weight, const T* grad, const T* x, const T* weight, long long width, T eps, bool centered) {
    out += ROW_START, for_weight += ROW_START, grad += ROW_START, x += ROW_START;
    Moments moments = moments_of(x, width, eps, centered);
    T along = 0, shift = 0;
    ALONG_ROW(i) {
        T inner = weight ? grad[i] * weight[i] : grad[i];
        along += inner * (moments.deviation(x[i]) * moments.scale);
        shift += inner;
    }
    along = over_block(along, Sum()) / width;
    shift = centered ? over_block(shift, Sum()) / width : T(0);
    ALONG_ROW(i) {
        T inner = weight ? grad[i] * weight[i] : grad[i], standard = moments.deviation(x[i]) * moments.scale;
        out[i] = (inner - standard * along - shift) * moments.scale;
        for_weight[i] = grad[i] * standard;
    }
}

#define ROOT_HALF T(0.70710678118654752440)
#define NORMAL_PEAK T(0.39894228040143267794)
// In its tanh form, GELU's gate is the logistic function of x * (LINEAR + CUBIC * x * x).
#define LINEAR T(1.59576912160573071176)
#define CUBIC T(1.59576912160573071176 * 0.044715)

__device__ T gate_of(T x, bool approximate) {
    return approximate ? 1 / (1 + exp(-x * (LINEAR + CUBIC * x * x))) : erfc(-x * ROOT_HALF) / 2;
}

extern "C" __global__ void gelu(T* out, const T* x, long long count, bool approximate) {
    EACH_ELEMENT(i) out[i] = x[i] * gate_of(x[i], approximate);
}

extern "C" __global__ void gelu_gradient(T* out, const T* x, const T* grad, long long count, bool approximate) {
    EACH_ELEMENT(i) {
        T at = x[i], gate = gate_of(at, approximate);
        T slope = approximate ? gate * (1 - gate) * (LINEAR + 3 * CUBIC * at * at)
                              : NORMAL_PEAK * exp(-at * at / 2);
        out[i] = grad[i] * (gate + at * slope);
    }
}

// `peak` may be null. The new shares come ready-made, since 1 - 0.999 loses digits in a float.
extern "C" __global__ void adam_step(
    T* weights, const T* grad, T* mean, T* square, T* peak, long long count,
    T shrink, T new_in_mean, T old_in_square, T new_in_square, T eps, T rate) {
    EACH_ELEMENT(i) {
        T first = mean[i] + (grad[i] - mean[i]) * new_in_mean;
        T second = square[i] * old_in_square + grad[i] * new_in_square * grad[i];
        mean[i] = first, square[i] = second;
        if (peak) {
            if (peak[i] > second || peak[i] != peak[i]) second = peak[i];
            peak[i] = second;
        }
        weights[i] = weights[i] * shrink - first / (sqrt(second) + eps) * rate;
    }
}
