package stream

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// Address is a camera's URL, with the credentials apart from it.
type Address struct {
	URL                *url.URL
	Username, Password string
}

// A start that could be a host and a path, so that a later @ need not end a password.
var hostThenPath = regexp.MustCompile(`^([^/?#]*@)?(localhost|[\w-]+(\.[\w-]+)+|\[[^\]]*\])(:\d+)?[/?]|^[^:@]*[/?]`)

// ParseAddress reads credentials that stand in source, either percent-encoded or just as they were
// typed; username and password outrank them. Its errors repeat nothing of source.
func ParseAddress(source, username, password string) (Address, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(source), "://")
	var address Address
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if hostThenPath.MatchString(rest[:at]) {
			return address, errors.New("the address has an @ after what looks like its host: " +
				"write that @ as %40, or give the password under the camera's password key")
		}
		address.Username, address.Password = splitCredentials(rest[:at])
		rest = rest[at+1:]
	}
	// A URL's fragment is never sent, so a # can only be meant as part of the path or query.
	parsed, err := url.Parse(scheme + "://" + strings.ReplaceAll(rest, "#", "%23"))
	if err != nil || parsed.Hostname() == "" {
		return Address{}, errors.New("the address is not a URL of the form rtsp://host:port/path or http://host:port/path")
	}
	address.URL = parsed
	if username != "" {
		address.Username = username
	}
	if password != "" {
		address.Password = password
	}
	return address, nil
}

// splitCredentials decodes only what is well encoded throughout: a raw @, /, ? or # shows that a %
// stands for itself too.
func splitCredentials(text string) (username, password string) {
	username, password, _ = strings.Cut(text, ":")
	plainUser, userErr := url.PathUnescape(username)
	plainPassword, passwordErr := url.PathUnescape(password)
	if userErr != nil || passwordErr != nil || strings.ContainsAny(text, "@/?# ") {
		return username, password
	}
	return plainUser, plainPassword
}

var anyURL = regexp.MustCompile(`\w+://\S+`)

// explain names the host, and drops every URL from a library's error: cameras take passwords in the
// path and the query too.
func (a Address) explain(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("%s: %s", a.URL.Host, anyURL.ReplaceAllString(err.Error(), "[address]"))
}

// refusal words a status of HTTP or RTSP, without the camera's own text, which may echo the request.
func (a Address) refusal(status int) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s answered %d: %w", a.URL.Host, status, ErrLogin)
	case http.StatusNotFound:
		return fmt.Errorf("%s answered 404: it has nothing at this path; look the path up in the camera's manual", a.URL.Host)
	}
	return fmt.Errorf("%s answered with status %d", a.URL.Host, status)
}
