package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"andon/agent/wire"
	"andon/internal/core"
	"andon/internal/strictyaml"
)

// Load reads and checks a file. Its error lists every fault, each with its line, and is core.ErrInvalid.
func Load(path string) (*Config, error) { return load(path, true) }

// LoadWithoutSecrets is Load for commands that reach no camera or broker. They must work in a
// shell that lacks the service's environment, so a secret that cannot be read is left empty.
func LoadWithoutSecrets(path string) (*Config, error) { return load(path, false) }

func load(path string, needSecrets bool) (*Config, error) {
	text, err := readLimited(path)
	if err != nil {
		return nil, core.Invalidf("reading the config: %w", err)
	}
	config := defaults()
	if config.file, err = strictyaml.Decode(path, text, &config); err != nil {
		return nil, err
	}
	if err := config.file.RefuseBlanks("skus"); err != nil {
		return nil, err
	}
	if config.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	c := checker{Config: &config, needSecrets: needSecrets}
	c.station()
	c.broker()
	c.shifts()
	c.cameras()
	c.rules()
	c.plc()
	if len(c.faults) > 0 {
		return nil, errors.Join(c.faults...)
	}
	return &config, nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, strictyaml.MaxBytes+1))
}

// RuleError places a fault that shows only later, such as a missing model, at a key of the i-th rule.
func (c *Config) RuleError(i int, key string, err error) error {
	return c.file.Error(fmt.Sprintf("rules[%d].%s", i, key), fmt.Errorf("rule %q: %w", c.Rules[i].ID, err))
}

// checker fills in defaults and gathers faults.
type checker struct {
	*Config
	needSecrets bool
	faults      []error
}

// section is the place of a group of keys, and what messages call it.
type section struct {
	*checker
	path, name string
}

func (s section) report(key string, err error) {
	const maxFaults = 20
	if err != nil && len(s.faults) < maxFaults {
		s.faults = append(s.faults, s.file.Error(s.path+key, fmt.Errorf("%s%w", s.name, err)))
	}
}

// require reports a fault at key unless ok.
func (s section) require(ok bool, key, format string, args ...any) bool {
	if !ok {
		s.report(key, fmt.Errorf(format, args...))
	}
	return ok
}

func (s section) secret(key string, secret *Secret) {
	if err := secret.resolve(s.absolute); err != nil && s.needSecrets {
		s.report(key, fmt.Errorf("%s: %w", key, err))
	}
}

func (s section) id(key, id string) { s.report(key, wire.ValidateName(key, id)) }

// absolute resolves a path against the config's folder.
func (c *checker) absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(c.Path), path)
}
