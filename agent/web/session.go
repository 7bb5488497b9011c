package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"andon/agent/wire"
)

// A session is a cookie with its expiry and its person's name, signed with api.token. So a tablet
// stays signed in through a restart, and a new token signs everyone out.
const (
	signInPath   = "/signin"
	sessionLife  = 14 * 24 * time.Hour
	maxNameRunes = 60
)

// cookie has the station in its name, since a browser shares cookies between a host's ports.
func (a api) cookie(r *http.Request, value string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name: "andon-" + wire.SHA256([]byte(a.Config().Station))[:8], Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	}
}

func (a api) seal(name string, expiry time.Time) string {
	cfg, encode := a.Config(), base64.RawURLEncoding.EncodeToString
	claim := fmt.Sprintf("%d.%s", expiry.Unix(), encode([]byte(name)))
	mac := hmac.New(sha256.New, []byte(cfg.API.Token.Reveal()))
	mac.Write([]byte("session 1\n" + cfg.Station + "\n" + claim))
	return claim + "." + encode(mac.Sum(nil))
}

func (a api) session(r *http.Request) (name string, expiry time.Time, valid bool) {
	cookie, err := r.Cookie(a.cookie(r, "", 0).Name)
	if err != nil || !a.Config().API.Token.Given() {
		return "", expiry, false
	}
	fields := append(strings.SplitN(cookie.Value, ".", 3), "")
	seconds, _ := strconv.ParseInt(fields[0], 10, 64)
	decoded, _ := base64.RawURLEncoding.DecodeString(fields[1])
	name, expiry = string(decoded), time.Unix(seconds, 0)
	return name, expiry, hmac.Equal([]byte(cookie.Value), []byte(a.seal(name, expiry))) && time.Now().Before(expiry)
}

func (a api) startSession(w http.ResponseWriter, r *http.Request, name string) {
	http.SetCookie(w, a.cookie(r, a.seal(name, time.Now().Add(sessionLife)), int(sessionLife.Seconds())))
}

// renewSession reports whether there is one. A screen that stays on the page is never signed out.
func (a api) renewSession(w http.ResponseWriter, r *http.Request) bool {
	name, expiry, valid := a.session(r)
	if valid && time.Until(expiry) < sessionLife-24*time.Hour {
		a.startSession(w, r, name)
	}
	return valid
}

type signInView struct {
	Name    string
	Refused bool
}

func (p pages) signIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxJSONBytes)
	token := p.Config().API.Token.Reveal()
	name := strings.TrimSpace(fmt.Sprintf("%.*s", maxNameRunes, r.PostFormValue("name")))
	switch {
	case token == "":
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case r.Method != http.MethodPost:
		p.render(w, r, http.StatusOK, "signin", signInView{})
	case subtle.ConstantTimeCompare([]byte(strings.TrimSpace(r.PostFormValue("token"))), []byte(token)) != 1:
		p.render(w, r, http.StatusUnauthorized, "signin", signInView{name, true})
	default:
		p.startSession(w, r, name)
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}

func (p pages) signOut(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, p.cookie(r, "", -1))
	http.Redirect(w, r, signInPath, http.StatusSeeOther)
}
