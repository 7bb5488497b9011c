package tune

import "math"

// keyed is a row with a key to sort it by.
type keyed struct {
	key uint64
	row int32
	// class rides along in the padding, since looking it up in sorted order misses the cache.
	class uint8
}

// sortKeyed is a stable radix sort, since a comparison sort of a million rows would take longer
// than all the rest of the analysis. It may reuse items.
func sortKeyed(items []keyed) []keyed {
	const bits = 11
	const mask = 1<<bits - 1
	var varying uint64
	sorted := true
	for i := 1; i < len(items); i++ {
		varying |= items[i].key ^ items[0].key
		sorted = sorted && items[i-1].key <= items[i].key
	}
	if sorted {
		return items
	}
	spare := make([]keyed, len(items))
	for shift := 0; shift < 64; shift += bits {
		if varying>>shift&mask == 0 {
			continue
		}
		var next [mask + 1]int32
		for _, item := range items {
			next[item.key>>shift&mask]++
		}
		var start int32
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, item := range items {
			digit := item.key >> shift & mask
			spare[next[digit]] = item
			next[digit]++
		}
		items, spare = spare, items
	}
	return items
}

// fallingKey sorts high scores first.
func fallingKey(score float64) uint64 {
	if score < 0 {
		return math.Float64bits(score)
	}
	return ^math.Float64bits(score) &^ (1 << 63) // the sign of -0 goes too
}

// scoreOf undoes fallingKey.
func scoreOf(key uint64) float64 {
	if key>>63 == 1 {
		return math.Float64frombits(key)
	}
	return math.Float64frombits(^key &^ (1 << 63))
}
