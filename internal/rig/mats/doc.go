// Package mats finds GoCV Mats that tests left open. A Mat has no finalizer, so each is a leak.
package mats
