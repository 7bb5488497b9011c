package web

import "html/template"

var funcs = template.FuncMap{}
