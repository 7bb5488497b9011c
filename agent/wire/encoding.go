package wire

import (
	"encoding/json"

	"encoding/json/jsontext"
	strict "encoding/json/v2"
)

// Encode returns one of this package's messages as JSON. A message with a NaN in it is a bug, and panics.
func Encode[T any](message T) []byte {
	encoded, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Decode reads a message from a peer, and ignores the keys that it does not know. What it accepts,
// Encode can write again: encoding/json would accept a time such as 00:00+24:00, and then refuse it.
func Decode[T any](payload []byte, message *T) error {
	return strict.Unmarshal(payload, message, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
