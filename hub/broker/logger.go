package broker

import (
	"fmt"
	"log/slog"
)

// logger passes on the NATS server's warnings and errors. Its own logger would end the process
// on a fatal one; this one keeps the first for Start to return.
type logger struct{ fatal chan string }

func (l logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
		l.Errorf(format, v...)
	}
}

func (logger) Errorf(format string, v ...any) { slog.Error("broker: " + fmt.Sprintf(format, v...)) }
func (logger) Warnf(format string, v ...any)  { slog.Warn("broker: " + fmt.Sprintf(format, v...)) }
func (logger) Noticef(string, ...any)         {}
func (logger) Debugf(string, ...any)          {}
func (logger) Tracef(string, ...any)          {}
