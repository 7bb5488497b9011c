package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"andon/internal/loopback"
)

// guard stands before the network listener. With a token, everything but the health checks needs
// it. Without one the listener is on loopback, where the danger is a web page in a browser on the
// same machine: by posting across origins, or by pointing a name of its own at 127.0.0.1.
func (a api) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		token := a.Config().API.Token.Reveal()
		offered, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case token == "" && !loopback.Is((&url.URL{Host: r.Host}).Hostname()):
			writeJSON(w, http.StatusForbidden, Failure{Error: "without api.token, the station answers only to localhost and 127.0.0.1"})
		case token == "" || subtle.ConstantTimeCompare([]byte(offered), []byte(token)) == 1:
			next.ServeHTTP(w, r)
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
			next.ServeHTTP(statusOnly{w}, r)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeJSON(w, http.StatusUnauthorized, Failure{Error: "send the station's api.token as: Authorization: Bearer TOKEN"})
		}
	})
}

// statusOnly keeps the reasons, which name cameras, from a caller without the token.
type statusOnly struct{ http.ResponseWriter }

func (statusOnly) Write(body []byte) (int, error) { return len(body), nil }
