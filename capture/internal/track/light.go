package track

// followLight measures the light on the bare belt, and returns the threshold that the noise there
// allows. It keeps the old light unless another explains clearly more of the picture.
func (b *belt) followLight(bgr []byte) (threshold uint8) {
	const scale = 64 // a histogram's levels for a factor of 1
	sample := b.sampleBare(bgr)
	if len(sample) == 0 {
		return b.noise
	}
	var ratios palette
	for _, i := range sample {
		ratios.add(colourAt(bgr, i).plus(grey(0.5)).over(b.bare[i].lit(b.light).plus(grey(0.5))).lit(grey(scale)))
	}
	changed := b.light.lit(ratios.median()).over(grey(scale))
	differences := func(light colour) (h histogram) {
		for _, i := range sample {
			h[colourAt(bgr, i).distance(b.bare[i].lit(light))]++
		}
		return h
	}
	noise := differences(b.light)
	if other := differences(changed); other.quantile(0.3) < noise.quantile(0.3) && other.quantile(0.8) <= noise.quantile(0.8) {
		noise = other
		bound := func(factor float32) float32 { return min(max(factor, 0.02), 50) }
		b.light = colour{bound(changed.b), bound(changed.g), bound(changed.r)}
	}
	b.noise = noise.threshold()
	return b.noise
}

// sampleBare picks pixels where no part is expected. If most of those have changed greatly while
// some of the belt has not, a large part has come in, and only that rest of the belt tells the light.
func (b *belt) sampleBare(bgr []byte) []int {
	var free, steady []int
	uncovered, freeAndSteady := 0, 0
	for n := 0; n < len(b.pixels); n += 7 {
		i := b.pixels[n]
		if b.guessed[i] {
			continue
		}
		was := b.bare[i].lit(b.light)
		same := int(colourAt(bgr, i).distance(was)) <= int(b.noise)+int(was.distance(colour{}))/6
		if !b.busy[i] {
			if free = append(free, i); same {
				freeAndSteady++
			}
		}
		if b.covered[i] == 0 {
			if uncovered++; same && b.bare[i].distance(b.usual) <= alike {
				steady = append(steady, i)
			}
		}
	}
	enough := len(free) >= len(b.pixels)/7/12
	switch {
	case enough && freeAndSteady > len(free)*3/4:
		return free
	case len(steady) > max(uncovered/8, leastArea):
		return steady
	case enough:
		return free
	}
	return nil
}
