package table

import "strings"

// NoFormula puts a guard before text that a spreadsheet would run.
func NoFormula(guard, text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return guard + text
	}
	return text
}
