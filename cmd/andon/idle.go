package main

// Two things burn processor time while they wait, and are calmed before Go's runtime starts:
//
//   - While any goroutine is in native code, Go's monitor thread wakes every 20 microseconds. Letting
//     the kernel end sleeps a little late ends most of that; waking for data is not delayed.
//     Threads inherit the setting.
//   - OpenBLAS, which comes with OpenCV, starts a thread for each core, and each spins for a while.

/*
#cgo pkg-config: opencv4
#cgo LDFLAGS: -lcblas
#include <sys/prctl.h>

void openblas_set_num_threads(int);
int blas_thread_shutdown_(void);

__attribute__((constructor)) static void calm_down(void) {
	prctl(PR_SET_TIMERSLACK, 500000L);
	openblas_set_num_threads(1);
	blas_thread_shutdown_();
}
*/
import "C"
