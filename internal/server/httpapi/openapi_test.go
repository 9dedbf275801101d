package httpapi

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/firnid/firn/internal/testkit"
)

var loadSpec = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData([]byte(openAPI)) })

// conform checks a reply against the OpenAPI file, if that lists the request.
func (r reply) conform(req *http.Request) {
	r.Helper()
	spec, err := loadSpec()
	testkit.Check(r, err)
	paths := http.NewServeMux()
	for path := range spec.Paths.Map() {
		paths.Handle(path, http.NotFoundHandler())
	}
	_, path := paths.Handler(req)
	item := spec.Paths.Value(path)
	if item == nil || item.GetOperation(req.Method) == nil || len(r.body) > 100_000 {
		return
	}
	route := &routers.Route{Spec: spec, Path: path, PathItem: item, Method: req.Method, Operation: item.GetOperation(req.Method)}
	if err := openapi3filter.ValidateResponse(r.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
	}); err != nil {
		r.Errorf("%s: the reply does not fit openapi.json: %v", r.asked, err)
	}
}

func TestOpenAPIListsTheRealRoutes(t *testing.T) {
	r := newRig(t, setup{tokens: true, opts: Options{LeafSpace: "snowflake", Metrics: http.HandlerFunc(fakeMetrics)}})
	spec, err := openapi3.NewLoader().LoadFromData([]byte(r.ask("GET /openapi.json").body))
	testkit.Check(r, err)
	testkit.Check(r, spec.Validate(t.Context()))
	unserved := spec.Paths.Map()
	for _, rt := range r.server.routes() {
		item := unserved[rt.pattern]
		if delete(unserved, rt.pattern); item == nil {
			t.Errorf("%s is not listed", rt.pattern)
			continue
		}
		var params []string
		for _, p := range item.Parameters {
			if p.Value.In == "query" {
				params = append(params, p.Value.Name)
			}
		}
		if rt.dialect == native && !slices.Equal(params, rt.params) {
			t.Errorf("%s takes %v, and lists %v", rt.pattern, rt.params, params)
		}
		path := regexp.MustCompile(`\{(space|key)\}`).ReplaceAllString(strings.ReplaceAll(rt.pattern, "{id}", "1"), "orders")
		if slices.Contains(params, "bizType") {
			path += "?bizType=orders"
		}
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			operation := item.GetOperation(method)
			if operation == nil {
				r.ask(method+" "+path, bearer(adminToken)).has(http.StatusMethodNotAllowed)
				continue
			}
			r.ask(method+" "+path, bearer(adminToken)).has(http.StatusOK)
			if public := operation.Security != nil && len(*operation.Security) == 0; public != rt.public {
				t.Errorf("%s is listed as public: %v", rt.pattern, public)
			}
		}
	}
	if len(unserved) > 0 {
		t.Errorf("listed and not served: %v", slices.Collect(maps.Keys(unserved)))
	}
}

func fakeMetrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", textType)
	_, _ = io.WriteString(w, "up 1\n")
}
