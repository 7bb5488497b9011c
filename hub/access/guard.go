package access

import "net/http"

// Guard stands before the hub's pages and its API.
type Guard struct{}

// Require lets a request through only for a person whose role covers the given one.
func (g *Guard) Require(role Role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !PersonOf(r.Context()).Role.Covers(role) {
			http.Error(w, "sign in first", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
