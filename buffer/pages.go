package buffer

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
)

// bbolt trusts the headers of its pages, also in its own check. One wrong byte in them can send it
// round in a circle, or through all memory, at every start. pages looks at them first, and leaves
// the rest to bbolt. Its methods panic on what lies outside the file; guard makes that ErrDamaged.
type pages struct {
	data    []byte
	size    uint64
	visited []bool
}

// bbolt's layout. A page starts with its id (8 bytes), its kind (2), a count of elements (2) and
// the number of further pages that it takes (4).
const (
	pageHead, elementSize              = 16, 16
	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10
)

var native = binary.NativeEndian

func checkPages(data []byte) error {
	return guard(func() error {
		p := pages{data: data, size: uint64(os.Getpagesize())}
		meta, err := p.latestMeta()
		if err != nil {
			return err
		}
		root, freelist, used := native.Uint64(meta[16:]), native.Uint64(meta[32:]), native.Uint64(meta[40:])
		if used > uint64(len(data))/p.size {
			return fmt.Errorf("the file is %w: it was cut short", ErrDamaged)
		}
		p.visited = make([]bool, used)
		if page, kind, count := p.visit(freelist); kind != freelistPage || count == 0xffff && native.Uint64(page[pageHead:]) > used || count < 0xffff && 8*count > len(page) {
			return fmt.Errorf("the file is %w: its list of free pages is gone", ErrDamaged)
		}
		p.walk(root)
		return nil
	})
}

// latestMeta insists on both meta pages. With the newer one spoilt, bbolt would open the
// transaction before it without a word, and confirmed records would vanish.
func (p *pages) latestMeta() (latest []byte, err error) {
	const transactionAt, checksumAt = 48, 56
	for page := range uint64(2) {
		meta, sum := p.data[page*p.size+pageHead:], fnv.New64a()
		if sum.Write(meta[:checksumAt]); sum.Sum64() != native.Uint64(meta[checksumAt:]) {
			return nil, fmt.Errorf("the file is %w: meta page %d is gone", ErrDamaged, page)
		}
		if latest == nil || native.Uint64(meta[transactionAt:]) > native.Uint64(latest[transactionAt:]) {
			latest = meta
		}
	}
	return latest, nil
}

func (p *pages) visit(id uint64) (page []byte, kind uint16, count int) {
	page = p.data[id*p.size:]
	length := uint64(native.Uint32(page[12:])) + 1
	for i := id; i < id+length; i++ {
		if p.visited[i] || native.Uint64(page) != id {
			panic(fmt.Sprint("page ", id, " is out of place"))
		}
		p.visited[i] = true
	}
	return page[: length*p.size : length*p.size], native.Uint16(page[8:]), int(native.Uint16(page[10:]))
}

func (p *pages) walk(id uint64) { p.walkElements(p.visit(id)) }

func (p *pages) walkElements(page []byte, kind uint16, count int) {
	if kind != leafPage && kind != branchPage {
		panic("a page is of no kind")
	}
	for i := range count {
		element := page[pageHead+i*elementSize:]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		if kind == branchPage { // where its key is, that key's size, and the page below
			_ = element[:field(0)+field(1)]
			p.walk(native.Uint64(element[8:]))
			continue
		}
		start := field(1) + field(2) // flags, where its key is, that key's size, and the value's
		value := element[start : start+field(3) : start+field(3)]
		if isBucket := field(0)&1 != 0; !isBucket {
			continue
		}
		const bucketHead = 16 // its root page, or 0 if that follows
		if root := native.Uint64(value); root != 0 {
			p.walk(root)
		} else {
			p.walkElements(value[bucketHead:], native.Uint16(value[bucketHead+8:]), int(native.Uint16(value[bucketHead+10:])))
		}
	}
}
