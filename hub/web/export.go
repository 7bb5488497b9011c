package web

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"andon/hub/access"
	"andon/hub/export"
	"andon/hub/store"
	"andon/internal/core"
	"andon/internal/table"
)

func (s *server) exportRoutes() []route {
	return []route{
		{"GET /export", engineer, page(s, "export", s.exportChoices)},
		{"GET /api/v1/export", engineer, api(s, s.exportChoices)},
		{"GET /export/report", engineer, page(s, "export", s.exportReportPage)},
		{"GET /api/v1/export/report", engineer, api(s, s.exportReport)},
		{"GET /export/set.zip", engineer, http.HandlerFunc(s.exportZip)},
		{"GET /api/v1/export/set.zip", engineer, http.HandlerFunc(s.exportZip)},
		{"POST /export/import", engineer, page(s, "export", s.importPage)},
		{"POST /api/v1/export/import", engineer, api(s, func(r *http.Request) (export.Imported, error) { return s.importLabels(r, r.Body, r.URL.Query().Get) })},
	}
}

type exportView struct {
	Rules []store.LabelledRule `json:"rules"`

	Asked    func(string) string `json:"-"`
	Report   *export.Report      `json:"-"`
	Imported *export.Imported    `json:"-"`
}

func (s *server) exportChoices(r *http.Request) (exportView, error) {
	rules, err := s.Store.LabelledRules(r.Context())
	return exportView{Rules: rules, Asked: r.URL.Query().Get}, err
}

func (s *server) prepareExport(r *http.Request) (_ *export.Set, err error) {
	query := r.URL.Query()
	options := export.Options{Format: cmp.Or(export.Format(query.Get("format")), export.Folders), Shares: export.DefaultShares}
	if options.Filter, err = exportFilter(query); err != nil {
		return nil, err
	}
	for name, share := range map[string]*float64{"val": &options.Shares.Validation, "test": &options.Shares.Test} {
		if text := query.Get(name); text != "" {
			if *share, err = table.Number(text, table.AnyDecimal); err != nil {
				return nil, core.Invalidf("the share for %s: %w", name, err)
			}
		}
	}
	return export.Prepare(r.Context(), s.Store, options)
}

func (s *server) exportReport(r *http.Request) (*export.Report, error) {
	set, err := s.prepareExport(r)
	if err != nil {
		return nil, err
	}
	return &set.Report, nil
}

func (s *server) exportReportPage(r *http.Request) (view exportView, err error) {
	if view, err = s.exportChoices(r); err == nil {
		view.Report, err = s.exportReport(r)
	}
	return view, err
}

func (s *server) exportZip(w http.ResponseWriter, r *http.Request) {
	set, err := s.prepareExport(r)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", `attachment; filename="andon-`+string(set.Report.Format)+"-"+time.Now().Format(time.DateOnly)+`.zip"`)
	if err := set.WriteZip(r.Context(), w); err != nil {
		s.Log.Warn("an export was broken off", "cause", err)
		panic(http.ErrAbortHandler) // so that the browser does not take half an archive for a whole one
	}
}

func (s *server) importLabels(r *http.Request, upload io.Reader, option func(string) string) (export.Imported, error) {
	content, err := io.ReadAll(upload)
	if err != nil {
		return export.Imported{}, err
	}
	claims, err := export.ReadFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return export.Imported{}, err
	}
	options := export.ImportOptions{By: access.PersonOf(r.Context()).Name, DryRun: option("dry_run") != "" && option("dry_run") != "false"}
	for class := range strings.SplitSeq(option("new_classes"), ",") {
		options.NewClasses = append(options.NewClasses, strings.TrimSpace(class))
	}
	return export.Import(r.Context(), s.Store, claims, options)
}

func (s *server) importPage(r *http.Request) (exportView, error) {
	upload, _, err := r.FormFile("file")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return exportView{}, err
	} else if err != nil {
		return exportView{}, core.Invalidf("choose a file to import")
	}
	defer upload.Close()
	imported, err := s.importLabels(r, upload, r.FormValue)
	if err != nil {
		return exportView{}, err
	}
	view, err := s.exportChoices(r)
	view.Imported = &imported
	return view, err
}

// exportFilter takes the rule as station and rule, or from the page as of=STATION/RULE.
func exportFilter(query url.Values) (filter store.Filter, err error) {
	station, rule, _ := strings.Cut(query.Get("of"), "/")
	filter = store.Filter{Station: cmp.Or(station, query.Get("station")), Rule: cmp.Or(rule, query.Get("rule")), SKU: strings.TrimSpace(query.Get("sku"))}
	for name, day := range map[string]*time.Time{"from": &filter.From, "to": &filter.To} {
		if text := query.Get(name); text != "" {
			if *day, err = time.ParseInLocation(time.DateOnly, text, time.Local); err != nil {
				return filter, core.Invalidf("%s must be a day, such as 2027-01-31", name)
			}
		}
	}
	if !filter.To.IsZero() {
		filter.To = filter.To.AddDate(0, 0, 1)
	}
	return filter, nil
}
