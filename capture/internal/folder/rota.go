package folder

import "slices"

// rota shares a fixed number of checks among any number of names: each gets its turn, and those
// that changed last are checked every time.
type rota struct {
	turns  []string
	recent []string
}

func (r *rota) favour(name string) {
	if !slices.Contains(r.recent, name) {
		r.recent = append(r.recent[max(0, len(r.recent)+1-checksPerPoll):], name)
	}
}

// next calls all at the start of each round.
func (r *rota) next(all func() []string) []string {
	if len(r.turns) == 0 {
		r.turns = all()
	}
	count := min(checksPerPoll, len(r.turns))
	names := slices.Concat(r.recent, r.turns[:count])
	r.turns = r.turns[count:]
	slices.Sort(names)
	return slices.Compact(names)
}
