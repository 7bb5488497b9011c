package access

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThrottleCountsNamesAndAddressesApart(t *testing.T) {
	allowed := func(succeed bool, attempt func(i int) (name, address string)) (n int) {
		var limiter throttle
		for i := range 100 {
			if succeeded, err := limiter.try(attempt(i)); err == nil {
				if n++; succeed {
					succeeded()
				}
			}
		}
		return n
	}
	manyNames := func(i int) (string, string) { return fmt.Sprint(i), fmt.Sprint("192.0.2.1:", i) }
	assert.Equal(t, triesPerAddress, allowed(false, manyNames))
	assert.Equal(t, 100, allowed(true, manyNames), "a whole shift may sign in at one terminal")
	assert.Equal(t, triesPerName, allowed(false, func(i int) (string, string) { return "ada", fmt.Sprintf("192.0.2.%d:1", i) }))
}
