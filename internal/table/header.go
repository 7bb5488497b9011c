package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Header holds the columns' names as written. A field nested in JSON is named as in "context.lot".
type Header []string

var remark = regexp.MustCompile(`\s*(\(.*\)|\[.*\])$`)

// Key is what is left of a name or a word when case, spacing and punctuation are set aside.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// Find returns the column that has one of the names, or -1. A name matches as written, or failing
// that by Key, or failing that without a remark in brackets such as "(%)". Several matches are an error.
func (h Header) Find(names ...string) (int, error) {
	asWritten := func(name string) string { return name }
	bare := func(name string) string { return Key(remark.ReplaceAllString(norm.NFKC.String(name), "")) }
	forms := []func(string) string{Key, bare}
	if len(names) == 1 {
		forms = slices.Insert(forms, 0, asWritten)
	}
	for _, form := range forms {
		wanted := make([]string, len(names))
		for i, name := range names {
			wanted[i] = form(name)
		}
		found := -1
		for i, name := range h {
			if key := form(name); key == "" || !slices.Contains(wanted, key) {
				continue
			}
			if found >= 0 {
				return found, fmt.Errorf("both column %d, %.40q, and column %d, %.40q, could be meant", found+1, h[found], i+1, name)
			}
			found = i
		}
		if found >= 0 {
			return found, nil
		}
	}
	return -1, nil
}

// String lists the first names, for a message.
func (h Header) String() string {
	const most = 30
	if len(h) > most {
		return fmt.Sprintf("%s and %d more", h[:most], len(h)-most)
	}
	quoted := make([]string, len(h))
	for i, name := range h {
		quoted[i] = fmt.Sprintf("%.40q", name)
	}
	return strings.Join(quoted, ", ")
}

// headerSearcher is offered rows until one is recognised, and remembers the likeliest meanwhile.
type headerSearcher struct {
	isHeader   func(Header) bool
	header     Header
	width      int
	recognised bool
}

// offer reports whether the row is the best so far.
func (s *headerSearcher) offer(cells []string) bool {
	if s.recognised {
		return false
	}
	header, width := make(Header, len(cells)), 0
	for i, cell := range cells {
		if header[i] = clean(cell); header[i] != "" {
			width++
		}
	}
	s.recognised = s.isHeader != nil && width > 0 && len(header) <= MaxColumns && s.isHeader(header)
	if !s.recognised && width <= s.width {
		return false
	}
	s.header, s.width = header, width
	return true
}
