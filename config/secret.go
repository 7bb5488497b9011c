package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// Secret is text that must not be shown. It is written as it is, where ${NAME} stands for an
// environment variable, or as {env: NAME} or {file: PATH}.
type Secret struct {
	written   string
	env, file string
	value     string
}

// Reveal returns the text. It is empty if secrets were not read.
func (s Secret) Reveal() string { return s.value }

// Given reports whether the file sets the secret at all.
func (s Secret) Given() bool { return s.written+s.env+s.file != "" }

// Format keeps the text out of anything that is printed or logged.
func (s Secret) Format(state fmt.State, _ rune) { _, _ = state.Write([]byte("(secret)")) }

// UnmarshalYAML only notes where the text is; resolve fetches it.
func (s *Secret) UnmarshalYAML(unmarshal func(any) error) error {
	var place struct {
		Env  string `yaml:"env"`
		File string `yaml:"file"`
	}
	if unmarshal(&place) == nil && (place.Env == "") != (place.File == "") {
		s.env, s.file = place.Env, place.File
		return nil
	}
	if unmarshal(&s.written) != nil {
		return checked(unmarshal, errors.New("write text, {env: NAME} or {file: PATH}; put quotes around text that starts with { or ["))
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

func (s *Secret) resolve(absolute func(string) string) (err error) {
	fromEnvironment := func(name string) string {
		value := os.Getenv(name)
		if value == "" {
			err = cmp.Or(err, fmt.Errorf("the environment variable %s is not set", name))
		}
		return value
	}
	var value string
	switch {
	case s.file != "":
		var content []byte
		content, err = os.ReadFile(absolute(s.file))
		if value = strings.TrimRight(string(content), "\r\n"); err == nil && value == "" {
			err = fmt.Errorf("%s is empty", absolute(s.file))
		}
	case s.env != "":
		value = fromEnvironment(s.env)
	default:
		value = variable.ReplaceAllStringFunc(s.written, func(use string) string { return fromEnvironment(use[2 : len(use)-1]) })
	}
	if err == nil {
		s.value = value
	}
	return err
}
