package tune

// Leaks names each column of the rows, and their day, if it predicts the label by itself. The
// scores may all be 0.
func Leaks(rows Rows) []string {
	var s sample
	for row := range rows.Score {
		s.rows[rows.class(row)]++
	}
	return leaks(rows, &s)
}
