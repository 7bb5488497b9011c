package teach

// OpenCV has loaded OpenBLAS already, but uses it only for large matrices. It is several times as
// fast as gonum's float32 kernels, which took half of the time to teach.

/*
#cgo pkg-config: opencv4
#cgo LDFLAGS: -lcblas
#cgo noescape cblas_sgemm
#cgo nocallback cblas_sgemm
void cblas_sgemm(int order, int turn_a, int turn_b, int rows, int cols, int depth,
                 float alpha, const float *a, int stride_a, const float *b, int stride_b, float beta, float *c, int stride_c);
void openblas_set_num_threads(int);
*/
import "C"

import (
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/blas"
)

// CBLAS's constants.
const rowMajor, asItIs, turned = 101, 111, 112

// The folds are the parallelism. With one thread, the sums also do not depend on the number of cores.
var useOneThread = sync.OnceFunc(func() { C.openblas_set_num_threads(1) })

func product(turnA blas.Transpose, a matrix, turnB blas.Transpose, b matrix) matrix {
	rows, depth, cols, wayA, wayB := a.Rows, a.Cols, b.Cols, asItIs, asItIs
	if turnA == blas.Trans {
		rows, depth, wayA = a.Cols, a.Rows, turned
	}
	if turnB == blas.Trans {
		cols, wayB = b.Rows, turned
	}
	c := newMatrix(rows, cols)
	useOneThread()
	C.cblas_sgemm(rowMajor, C.int(wayA), C.int(wayB), C.int(rows), C.int(cols), C.int(depth), 1, a.start(), C.int(a.Stride), b.start(), C.int(b.Stride), 0, c.start(), C.int(c.Stride))
	return c
}

func (m matrix) start() *C.float { return (*C.float)(unsafe.SliceData(m.Data)) }
