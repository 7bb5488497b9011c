package web

import (
	"net/http"

	"andon/hub/access"
	"andon/hub/access/enrol"
)

func (s *server) accessRoutes() []route {
	small := func(handler http.Handler) http.Handler { return http.MaxBytesHandler(handler, maxStranger) }
	return []route{
		{"GET " + signInPath, anyone, page(s, "signin", s.signInForm)},
		{"POST " + signInPath, anyone, small(s.door("signin", s.signInForm, s.signIn))},
		{"POST /api/v1/signin", anyone, small(s.doorAPI(s.signIn))},
		{"GET " + access.WelcomePath, anyone, page(s, "welcome", s.welcomeForm)},
		{"POST " + access.WelcomePath, anyone, small(s.door("welcome", s.welcomeForm, s.welcome))},
		{"POST /api/v1/welcome", anyone, small(s.doorAPI(s.welcome))},
		{"POST " + enrol.Path, anyone, small(api(s, withBody(s.Guard.Join)))},

		{"POST /signout", reviewer, withCookie(s.signOutForm)},
		{"POST /api/v1/signout", reviewer, withCookie(s.signOutAPI)},
		{"GET /account", reviewer, page(s, "account", s.account)},
		{"GET /api/v1/account", reviewer, api(s, s.account)},
		{"POST /account/password", reviewer, withCookie(s.passwordForm)},
		{"POST /api/v1/account/password", reviewer, withCookie(s.passwordAPI)},
		{"POST /account/tokens", reviewer, page(s, "account", s.newAPITokenPage)},
		{"POST /api/v1/account/tokens", reviewer, api(s, withBody(s.newAPIToken))},
		{"POST /account/tokens/{id}/revoke", reviewer, s.deedForm("/account", s.revokeAPIToken)},
		{"POST /api/v1/account/tokens/{id}/revoke", reviewer, s.deed(s.revokeAPIToken)},

		{"GET /people", engineer, page(s, "people", s.people)},
		{"GET /api/v1/people", engineer, api(s, s.people)},
		{"POST /people", engineer, s.peopleWithLink(s.addPerson)},
		{"POST /api/v1/people", engineer, api(s, withBody(s.addPerson))},
		{"POST /people/link", engineer, s.peopleWithLink(s.newLink)},
		{"POST /api/v1/people/link", engineer, api(s, withBody(s.newLink))},
		{"POST /people/role", engineer, s.peopleForm(s.setRole)},
		{"POST /api/v1/people/role", engineer, api(s, withBody(s.setRole))},
		{"POST /people/remove", engineer, s.peopleForm(s.removePerson)},
		{"POST /api/v1/people/remove", engineer, api(s, withBody(s.removePerson))},

		{"GET /enrolment", engineer, page(s, "enrolment", s.enrolment)},
		{"GET /api/v1/enrolment", engineer, api(s, s.enrolment)},
		{"POST /enrolment/tokens", engineer, page(s, "enrolment", s.newJoinTokenPage)},
		{"POST /api/v1/enrolment/tokens", engineer, api(s, withBody(s.newJoinToken))},
		{"POST /enrolment/tokens/{id}/withdraw", engineer, s.deedForm("/enrolment", s.withdrawJoinToken)},
		{"POST /api/v1/enrolment/tokens/{id}/withdraw", engineer, s.deed(s.withdrawJoinToken)},
		{"POST /enrolment/stations/{station}/revoke", engineer, s.deedForm("/enrolment", s.revokeStation)},
		{"POST /api/v1/enrolment/stations/{station}/revoke", engineer, s.deed(s.revokeStation)},
	}
}
