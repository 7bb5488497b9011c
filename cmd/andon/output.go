package main

import (
	"encoding/json"
	"os"
)

// printJSON writes one result to standard output as one line.
func printJSON[T any](result T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
