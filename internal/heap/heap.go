// Package heap, once imported, makes the native libraries share one heap.
//
// glibc gives each thread a heap of its own, and goroutines wander between threads. So each heap
// would come to hold its own freed frames: with four cameras, a third of the station's memory.
package heap

// #include <malloc.h>
//
// // An init function would be too late, as Go has started threads by then.
// __attribute__((constructor)) static void share_one_heap(void) { mallopt(M_ARENA_MAX, 1); }
import "C"
