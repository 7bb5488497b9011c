package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"
)

// printJSON writes one result to standard output as one line.
func printJSON[T any](result T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// sheet prints a label and a text on each line, with the texts aligned.
type sheet struct{ *tabwriter.Writer }

func newSheet() sheet { return sheet{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)} }

// row keeps control characters, which a camera or a broker may have sent, from the terminal.
func (s sheet) row(label, format string, args ...any) {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	fmt.Fprintf(s, "%s\t%s\n", label, text)
}
