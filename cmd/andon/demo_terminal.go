package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/demo"
	"andon/internal/simline"
)

// demoScreen prints a line for each part. On a terminal each replaces the last, so that the
// addresses above stay in sight.
type demoScreen struct {
	json, inPlace bool

	mu       sync.Mutex
	verdicts map[core.Verdict]int
}

const eraseLine = "\r\x1b[K"

func newDemoScreen(json bool) *demoScreen {
	return &demoScreen{json: json, inPlace: !json && term.IsTerminal(int(os.Stdout.Fd())), verdicts: map[core.Verdict]int{}}
}

// Write is standard error.
func (s *demoScreen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inPlace {
		fmt.Print(eraseLine)
	}
	return os.Stderr.Write(text)
}

func (s *demoScreen) tell(text string) { fmt.Fprintln(s, text) }

func (s *demoScreen) show(record []byte, inspection wire.Inspection, truth simline.Part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.verdicts[inspection.Verdict]++
	line := fmt.Sprintf("%-6s  %-6s  ", inspection.Context[core.Part], inspection.Verdict)
	if inspection.Score == nil {
		line += inspection.Reason
	} else {
		line += fmt.Sprintf("score %.2f  in truth: %s", *inspection.Score, cmp.Or(string(truth.Defect), string(truth.Label), "unknown"))
	}
	switch {
	case s.json:
		printRecord(record)
	case s.inPlace:
		fmt.Printf("%s%.79s", eraseLine, line)
	default:
		fmt.Println(line)
	}
}

func (s *demoScreen) tally() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return fmt.Sprintf("%d pass, %d review, %d reject, %d error", s.verdicts[core.Pass], s.verdicts[core.Review], s.verdicts[core.Reject], s.verdicts[core.Error])
}

// terminalKeys delivers keys without Enter, or is nil unless we are in a terminal's foreground.
// A raw terminal would not do: it also takes away Ctrl-C and the return at a line's end.
func terminalKeys() (keys io.ByteReader, restore func()) {
	foreground, _ := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	before, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	if err != nil || foreground != unix.Getpgrp() {
		return nil, func() {}
	}
	changed := *before
	changed.Lflag &^= unix.ICANON | unix.ECHO
	_ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, &changed) // failing that, keys need Enter
	return bufio.NewReader(os.Stdin), func() { _ = unix.IoctlSetTermios(unix.Stdin, unix.TCSETS, before) }
}

func obeyKeys(keys io.ByteReader, site *demo.Site, help func()) {
	for keys != nil {
		key, err := keys.ReadByte()
		if err != nil {
			return
		} else if key == '?' {
			help()
		}
		for _, action := range demo.Actions {
			if unicode.ToLower(rune(key)) == rune(action.Key) {
				site.Do(action)
			}
		}
	}
}
