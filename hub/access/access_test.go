package access_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/hub/access"
	"andon/internal/core"
	"andon/internal/rig/stock"
)

const password = "a few plain words"

// hub is a guard, with "Ada" as its first engineer.
type hub struct {
	*access.Guard
	t   *testing.T
	dir string
}

func newHub(t *testing.T) (h hub, session *http.Cookie) {
	h = hub{t: t, dir: t.TempDir()}
	h.Guard = access.New(stock.Open(t, h.dir), h.dir)
	h.Refuse = func(w http.ResponseWriter, _ *http.Request, err error) { _, _ = fmt.Fprint(w, err) }
	link, err := h.FirstLink(t.Context())
	require.NoError(t, err)
	session, err = h.follow(link, " Ada ", password)
	require.NoError(t, err)
	return h, session
}

func request() *http.Request { return httptest.NewRequest(http.MethodGet, "/", nil) }

func cookieOf(w *httptest.ResponseRecorder) *http.Cookie {
	cookie, _ := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	return cookie
}

func (h hub) follow(link, name, password string) (*http.Cookie, error) {
	w := httptest.NewRecorder()
	_, err := h.Welcome(w, request(), strings.TrimPrefix(link, access.WelcomePath+"?key="), name, password)
	return cookieOf(w), err
}

func (h hub) signIn(from, name, password string) (*http.Cookie, error) {
	w, r := httptest.NewRecorder(), request()
	r.RemoteAddr = from + ":1"
	_, err := h.SignIn(w, r, name, password)
	return cookieOf(w), err
}

func (h hub) add(name string, role access.Role) *http.Cookie {
	link, err := h.AddPerson(h.t.Context(), access.Person{Name: name, Role: role})
	require.NoError(h.t, err)
	session, err := h.follow(link, "", password)
	require.NoError(h.t, err)
	return session
}

// asEngineer returns the name of who is let through, or the refusal.
func (h hub) asEngineer(session *http.Cookie, token string) string {
	w, r := httptest.NewRecorder(), request()
	if r.AddCookie(session); token != "" {
		r.Header.Set("Authorization", "bearer "+token)
	}
	h.Require(access.Engineer, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, access.PersonOf(r.Context()).Name) })).ServeHTTP(w, r)
	return w.Body.String()
}

var signInFirst = access.ErrSignIn.Error()

func TestALinkWorksOnce(t *testing.T) {
	t.Parallel()
	h, before := newHub(t)
	first, err := h.FirstLink(t.Context())
	require.NoError(t, err)
	assert.Empty(t, first)

	replaced, err := h.NewLink(t.Context(), "ADA")
	require.NoError(t, err)
	link, err := h.NewLink(t.Context(), "ada")
	require.NoError(t, err)
	for _, bad := range [][2]string{{replaced, password}, {link, "too short"}, {link, strings.Repeat("x", 73)}, {before.Value, password}} {
		_, err = h.follow(bad[0], "", bad[1])
		assert.ErrorIs(t, err, core.ErrInvalid)
	}
	assert.Equal(t, "Ada", h.asEngineer(before, ""))

	var welcomed atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if _, err := h.follow(link, "Someone else", "other plain words"); err == nil {
				welcomed.Add(1)
			}
		})
	}
	all.Wait()
	assert.EqualValues(t, 1, welcomed.Load())
	assert.Equal(t, signInFirst, h.asEngineer(before, ""))
	_, err = h.signIn("192.0.2.1", "Ada", password)
	assert.ErrorIs(t, err, access.ErrWrongPassword)
	after, err := h.signIn("192.0.2.1", "ada ", "other plain words")
	require.NoError(t, err)
	assert.Equal(t, "Ada", h.asEngineer(after, ""))
	assert.True(t, after.HttpOnly)
}

func TestTheFirstLinkEndsOnceThereIsAnEngineer(t *testing.T) {
	t.Parallel()
	h := hub{t: t, Guard: access.New(stock.Open(t, t.TempDir()), "")}
	link, err := h.FirstLink(t.Context())
	require.NoError(t, err)
	h.add("Ada", access.Engineer)
	_, err = h.follow(link, "Late", password)
	assert.ErrorContains(t, err, "this link was used")
}

func TestSessionsAndLinksExpire(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h, session := newHub(t)
		link, err := h.AddPerson(t.Context(), access.Person{Name: "Bo", Role: access.Reviewer})
		require.NoError(t, err)
		time.Sleep(access.SessionLife - time.Second)
		assert.Equal(t, "Ada", h.asEngineer(session, ""))
		time.Sleep(time.Second)
		assert.Equal(t, signInFirst, h.asEngineer(session, ""))
		time.Sleep(access.OneTimeLife - access.SessionLife)
		_, err = h.follow(link, "", password)
		assert.ErrorIs(t, err, core.ErrInvalid)
		_, err = h.signIn("192.0.2.1", "Bo", "")
		assert.ErrorIs(t, err, access.ErrWrongPassword, "someone who has chosen no password has none")
	})
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h, _ := newHub(t)
		for range 5 {
			_, err := h.signIn("192.0.2.1", "Ada", "wrong")
			require.ErrorIs(t, err, access.ErrWrongPassword)
		}
		_, err := h.signIn("192.0.2.1", "ADA", password)
		assert.ErrorIs(t, err, access.ErrThrottled)
		_, err = h.signIn("192.0.2.2", "Ada", password)
		assert.NoError(t, err, "one machine must not lock a person out everywhere")
		time.Sleep(5 * time.Minute)
		_, err = h.signIn("192.0.2.1", "Ada", password)
		assert.NoError(t, err)
	})
}

func TestRolesAndRemovalHoldAtOnce(t *testing.T) {
	t.Parallel()
	h, ada := newHub(t)
	ctx := t.Context()
	assert.ErrorContains(t, h.RemovePerson(ctx, "Ada"), "the only engineer")
	assert.ErrorContains(t, h.SetRole(ctx, access.Person{Name: "Ada", Role: access.Reviewer}), "the only engineer")
	for _, bad := range []access.Person{{Name: "aDa", Role: access.Reviewer}, {Name: " ", Role: access.Reviewer}, {Name: "a\x00", Role: access.Reviewer}, {Name: "Cy", Role: "admin"}} {
		_, err := h.AddPerson(ctx, bad)
		assert.ErrorIs(t, err, core.ErrInvalid, bad)
	}

	bo, asBo := h.add("Bo", access.Reviewer), access.WithPerson(ctx, access.Person{Name: "Bo", Role: access.Reviewer})
	token, err := h.NewAPIToken(asBo, "script")
	require.NoError(t, err)
	adas, err := h.NewAPIToken(access.WithPerson(ctx, access.Person{Name: "Ada", Role: access.Engineer}), "script")
	require.NoError(t, err)
	assert.ErrorIs(t, h.RevokeAPIToken(asBo, adas.ID), core.ErrInvalid)
	assert.Equal(t, access.ErrForbidden.Error(), h.asEngineer(ada, token.Token))
	assert.Equal(t, signInFirst, h.asEngineer(ada, ada.Value), "a session is no API token")
	require.NoError(t, h.SetRole(ctx, access.Person{Name: "bo", Role: access.Engineer}))
	assert.Equal(t, "Bo", h.asEngineer(bo, ""))
	assert.Equal(t, "Bo", h.asEngineer(ada, token.Token))

	files, _ := filepath.Glob(filepath.Join(h.dir, "hub.db*"))
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, secret := range []string{password, token.Token, bo.Value} {
			assert.False(t, strings.Contains(string(content), secret), "%s holds a secret", file)
		}
	}

	require.NoError(t, h.RemovePerson(ctx, "Bo"))
	h.add("Bo", access.Engineer)
	assert.Equal(t, signInFirst, h.asEngineer(bo, ""), "a new person of the same name inherits nothing")
	assert.Equal(t, signInFirst, h.asEngineer(bo, token.Token))
}
