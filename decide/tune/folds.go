package tune

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

const (
	folds = 10
	// seedFolds is the number of earliest folds that only ever choose, when time is respected.
	seedFolds = 2
)

// foldSet has a bit for each fold.
type foldSet uint16

const allFolds foldSet = 1<<folds - 1

func (f foldSet) has(fold uint8) bool { return f>>fold&1 == 1 }

// Folding says how rows were held out.
type Folding struct {
	// ByTime: thresholds were only ever judged on rows later than those that chose them.
	ByTime bool `json:"by_time"`
	// ByLot: no lot stood on both sides.
	ByLot bool `json:"by_lot"`
}

// trial is one choice of thresholds, and the fold that judges it.
type trial struct {
	choose foldSet
	judge  uint8
	factor [classes]float64 // brings the choosing rows to the whole sample's size and class ratio
}

// split deals the points into folds in the strictest way that the rows allow. It returns no
// trials where even a plain shuffle leaves a class on one side only.
func (s *sample) split(rows Rows) (Folding, []trial) {
	lots := rows.column(LotColumn)
	timed := len(rows.Time) > 0 && !slices.Contains(rows.Time, NoTime)
	for _, way := range []Folding{{true, true}, {false, true}, {true, false}, {false, false}} {
		if way.ByTime && !timed || way.ByLot && lots == nil {
			continue
		}
		switch {
		case way.ByTime && way.ByLot:
			s.deal(s.foldsByTime(rows, lotStarts(rows.Time, lots)))
		case way.ByTime:
			s.deal(s.foldsByTime(rows, rows.Time))
		case way.ByLot:
			s.deal(foldsByLot(rows, lots))
		default:
			s.shuffle()
		}
		if trials := s.trials(way); len(trials) >= 2 {
			return way, trials
		}
	}
	return Folding{}, nil
}

func (s *sample) deal(foldOfRow []uint8) {
	for i := range s.points {
		s.points[i].fold = foldOfRow[s.points[i].row]
	}
}

// shuffle gives every fold the same share of each class. It works in score order with a fixed
// seed, so the order of the rows in the file does not matter.
func (s *sample) shuffle() {
	random := rand.New(rand.NewPCG(1, 1))
	var decks [classes][]uint8
	for class := range decks {
		deck := make([]uint8, s.rows[class])
		for i := range deck {
			deck[i] = uint8(i % folds)
		}
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		decks[class] = deck
	}
	for i := range s.points {
		p := &s.points[i]
		p.fold, decks[p.class] = decks[p.class][0], decks[p.class][1:]
	}
}

// foldsByTime cuts time into stretches that advance both classes alike, never within one instant.
func (s *sample) foldsByTime(rows Rows, times []int64) []uint8 {
	order := make([]keyed, len(times))
	for row, time := range times {
		order[row] = keyed{uint64(time) ^ 1<<63, int32(row), rows.class(row)}
	}
	order = sortKeyed(order)
	foldOf := make([]uint8, len(times))
	var progress float64
	var fold uint8
	for i, item := range order {
		if i > 0 && item.key != order[i-1].key {
			fold = min(uint8(progress*folds), folds-1)
		}
		foldOf[item.row] = fold
		progress += 0.5 / float64(s.rows[item.class])
	}
	return foldOf
}

// lotStarts moves every row to the time at which its lot began.
func lotStarts(times []int64, lots *Column) []int64 {
	first := slices.Repeat([]int64{slices.Max(times)}, len(lots.Values))
	for row, lot := range lots.Index {
		first[lot] = min(first[lot], times[row])
	}
	starts := slices.Clone(times)
	for row, lot := range lots.Index {
		if lots.Values[lot] != "" {
			starts[row] = first[lot]
		}
	}
	return starts
}

// foldsByLot hands each lot, the largest first, to the fold that is shortest of what it brings.
// Rows without a lot are dealt round.
func foldsByLot(rows Rows, lots *Column) []uint8 {
	size := lots.sizes(rows)
	order := make([]int, len(size))
	for lot := range order {
		order[lot] = lot
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(size[b][defect]-size[a][defect], size[b][good]-size[a][good], cmp.Compare(lots.Values[a], lots.Values[b]))
	})
	var filled [classes][folds]int
	foldOfLot := make([]uint8, len(size))
	for _, lot := range order {
		if lots.Values[lot] == "" {
			continue
		}
		scarce := filled[min(size[lot][defect], defect)][:]
		fold := slices.Index(scarce, slices.Min(scarce))
		foldOfLot[lot] = uint8(fold)
		filled[good][fold] += size[lot][good]
		filled[defect][fold] += size[lot][defect]
	}
	foldOf := make([]uint8, len(lots.Index))
	var dealt [classes]int
	for row, lot := range lots.Index {
		if foldOf[row] = foldOfLot[lot]; lots.Values[lot] == "" {
			dealt[rows.class(row)]++
			foldOf[row] = uint8(dealt[rows.class(row)] % folds)
		}
	}
	return foldOf
}

// sizes counts the rows of each value, by class.
func (c *Column) sizes(rows Rows) [][classes]int {
	size := make([][classes]int, len(c.Values))
	for row, value := range c.Index {
		size[value][rows.class(row)]++
	}
	return size
}

// trials is empty unless at least half of each class can be judged by thresholds that saw both.
func (s *sample) trials(way Folding) (trials []trial) {
	var weight [folds][classes]float64
	for _, p := range s.points {
		weight[p.fold][p.class] += p.weight
	}
	var judged [classes]float64
	for fold := range uint8(folds) {
		t := trial{choose: allFolds &^ (1 << fold), judge: fold}
		if way.ByTime {
			t.choose = 1<<fold - 1
		}
		var seen [classes]float64
		for other, w := range weight {
			if t.choose.has(uint8(other)) {
				seen[good], seen[defect] = seen[good]+w[good], seen[defect]+w[defect]
			}
		}
		if way.ByTime && fold < seedFolds || seen[good] == 0 || seen[defect] == 0 || weight[fold] == [classes]float64{} {
			continue
		}
		for class := range classes {
			t.factor[class] = s.total[class].sum / seen[class]
			judged[class] += weight[fold][class]
		}
		trials = append(trials, t)
	}
	if judged[good] < s.total[good].sum/2 || judged[defect] < s.total[defect].sum/2 {
		return nil
	}
	return trials
}
