package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"andon/internal/loopback"
	"andon/internal/pagekit"
)

// guard stands before the network listener. With a token, everything but the health checks and the
// sign-in needs it, or a session. Without one the listener is on loopback, where the danger is a
// web page in a browser on the same machine: by posting across origins, by framing, or by
// pointing a name of its own at 127.0.0.1.
func (a api) guard(next http.Handler) http.Handler {
	return pagekit.Secure(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := a.Config().API.Token.Reveal()
		offered, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case token == "" && !loopback.Is((&url.URL{Host: r.Host}).Hostname()):
			writeJSON(w, http.StatusForbidden, Failure{Error: "without api.token, the station answers only to localhost and 127.0.0.1"})
		case token == "" || subtle.ConstantTimeCompare([]byte(offered), []byte(token)) == 1:
			next.ServeHTTP(w, r)
		case a.renewSession(w, r) || r.URL.Path == signInPath || strings.HasPrefix(r.URL.Path, "/assets/"):
			next.ServeHTTP(w, r)
		case r.Method == http.MethodGet && !strings.HasPrefix(r.URL.Path, prefix) && strings.Contains(r.Header.Get("Accept"), "text/html"):
			http.Redirect(w, r, signInPath, http.StatusSeeOther)
		case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
			next.ServeHTTP(statusOnly{w}, r)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeJSON(w, http.StatusUnauthorized, Failure{Error: "send the station's api.token as: Authorization: Bearer TOKEN"})
		}
	}))
}

// statusOnly keeps the reasons, which name cameras, from a caller without the token.
type statusOnly struct{ http.ResponseWriter }

func (statusOnly) Write(body []byte) (int, error) { return len(body), nil }
