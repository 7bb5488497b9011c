package main

// While any goroutine is in native code, Go's monitor thread wakes every 20 microseconds. That
// took a tenth to a third of the processor time of decoding and scoring. Letting the kernel end
// sleeps up to half a millisecond late ends that; waking for data is not delayed.
//
// Threads inherit the setting, so it is made before Go's runtime starts any.

/*
#include <sys/prctl.h>

__attribute__((constructor)) static void loosen_timers(void) { prctl(PR_SET_TIMERSLACK, 500000L); }
*/
import "C"
