// Kernels whose time goes to known lines. It compiles as CUDA, and as HIP with no headers.
#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __syncthreads __builtin_amdgcn_s_barrier
#define THREAD __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
#else
#define THREAD threadIdx.x
#endif
#ifndef STRIDE
#define STRIDE 256
#endif

static __device__ inline float load_indirect(const float *values, const int *indices, int index) {
  int position = indices[index]; // INDEX
  return values[position]; // VALUE
}

__global__ void gather(const float *values, const int *indices, float *output, int count) {
  float sum = 0;
#pragma unroll 1
  for (int index = THREAD; index < count; index += STRIDE) {
    float value = load_indirect(values, indices, index); // CALL
    sum += value * value; // USE
  }
  output[THREAD] = sum;
}

// Each iteration uses what the previous one loaded.
extern "C" __global__ void prefetch(const volatile float *values, float *output, int count) {
  float sum = 0, next = values[THREAD];
#pragma unroll 1
  for (int index = 1; index < count; index++) {
    sum = sum * next + 1;
    next = values[index * 64 + THREAD];
  }
  output[THREAD] = sum + next;
}

template <int tag> __global__ void exchange(float *output) {
  __shared__ float shared[256];
  shared[THREAD] = THREAD;
  __syncthreads();
  float value = shared[255 - THREAD];
  output[THREAD] = value * value;
}
template __global__ void exchange<1>(float *);
template __global__ void exchange<2>(float *);

__device__ __attribute__((noinline)) float iterate(float value, int count) {
#pragma unroll 1
  for (int step = 0; step < count; step++)
    value = value * value + 0.25f;
  return value;
}

extern "C" __global__ void compute(float *output, int count) {
  output[THREAD] = iterate(output[THREAD], count);
}

#if !defined(__HIP__) && __CUDA_ARCH__ >= 800
extern "C" __global__ void copy_async(const float *values, float *output) {
  __shared__ float shared[512];
  unsigned address = __cvta_generic_to_shared(shared + THREAD);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(values + THREAD)); // OLDER
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.ca.shared.global [%0+1024], [%1+1024], 4;" ::"r"(address), "l"(values + THREAD));
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  output[THREAD] = __sinf(shared[THREAD]) * 3;
}
#endif
