package web

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strings"
	"time"

	"andon/hub/export"
	"andon/hub/export/split"
	"andon/hub/store"
)

func (s *server) exportRoutes() []route {
	options := []string{"format", "val", "test", "keep_alike"}
	return []route{
		{"GET /export", engineer, page(s, "export", s.exportChoices)},
		{"GET /api/v1/export", engineer, api(s, s.exportChoices)},
		{"GET /export/report", engineer, page(s, "export", s.exportReportPage)},
		{"GET /api/v1/export/report", engineer, taking(api(s, s.exportReport), listFilters, options...)},
		{"GET /export/set.zip", engineer, http.HandlerFunc(s.exportZip)},
		{"GET /api/v1/export/set.zip", engineer, taking(http.HandlerFunc(s.exportZip), listFilters, options...)},
		{"POST /export/import", engineer, page(s, "export", s.importPage)},
		{"POST /api/v1/export/import", engineer, taking(api(s, s.importAPI), nil, "dry_run", "new_classes")},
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

func (s *server) prepareExport(r *http.Request) (*export.Set, error) {
	f := fields{r: r}
	options := export.Options{Format: cmp.Or(export.Format(f.text("format")), export.Folders), Plan: split.Plan{
		Validation: *cmp.Or(f.number("val"), &export.DefaultPlan.Validation), Test: *cmp.Or(f.number("test"), &export.DefaultPlan.Test), KeepAlike: f.flag("keep_alike"),
	}}
	if options.Filter, _ = f.filter("all"); f.err != nil {
		return nil, f.err
	}
	// The page chooses both in one list.
	if station, rule, ok := strings.Cut(f.text("of"), "/"); ok {
		options.Filter.Station, options.Filter.Rule = station, rule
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

// importLabels reads the file before the fields, or a body sent as a form would be taken for them.
func (s *server) importLabels(r *http.Request, file io.Reader) (export.Imported, error) {
	content, err := io.ReadAll(file)
	if err != nil {
		return export.Imported{}, err
	}
	f := fields{r: r}
	options := export.ImportOptions{By: author(r), DryRun: f.flag("dry_run")}
	for class := range strings.SplitSeq(f.text("new_classes"), ",") {
		options.NewClasses = append(options.NewClasses, strings.TrimSpace(class))
	}
	claims, err := export.ReadFile(bytes.NewReader(content), int64(len(content)))
	if err = cmp.Or(f.err, err); err != nil {
		return export.Imported{}, err
	}
	return export.Import(r.Context(), s.Store, claims, options)
}

func (s *server) importAPI(r *http.Request) (export.Imported, error) {
	return s.importLabels(r, r.Body)
}

func (s *server) importPage(r *http.Request) (exportView, error) {
	file, err := upload(r)
	if err != nil {
		return exportView{}, err
	}
	defer file.Close()
	imported, err := s.importLabels(r, file)
	if err != nil {
		return exportView{}, err
	}
	view, err := s.exportChoices(r)
	view.Imported = &imported
	return view, err
}
