package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"andon/internal/core"
	"andon/internal/picture"
)

// heatMapSuffix keeps a heat map from replacing an image, and from being scored as one.
const heatMapSuffix = ".heat.png"

type foundImage struct {
	path string // as the user would type it
	name string // below the deepest folder that holds all the images
}

// findImages takes each named file as it is, and searches folders in the order of their names.
func findImages(paths []string) ([]foundImage, error) {
	var images []foundImage
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, core.Invalid(err)
		}
		if !info.IsDir() {
			images = append(images, foundImage{path: path})
			continue
		}
		before := len(images)
		if images, err = appendImagesIn(images, path, []fs.FileInfo{info}); err != nil {
			return nil, err
		}
		if len(images) == before {
			return nil, core.Invalidf("there is no JPEG, PNG, BMP, TIFF, WebP, PGM or PPM image in %s", path)
		}
	}
	return images, nameImages(images)
}

// appendImagesIn follows links, except those back to a folder that it is inside of.
func appendImagesIn(images []foundImage, folder string, inside []fs.FileInfo) ([]foundImage, error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if err != nil || strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(path, heatMapSuffix) {
			continue
		}
		if !entry.Type().IsRegular() {
			if info, broken := os.Stat(path); broken == nil && info.IsDir() {
				if !slices.ContainsFunc(inside, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
					images, err = appendImagesIn(images, path, append(inside, info))
				}
				continue
			}
		}
		if picture.IsImageName(path) {
			images = append(images, foundImage{path: path})
		}
	}
	return images, err
}

func nameImages(images []foundImage) error {
	here, err := os.Getwd()
	var common string
	for i, image := range images {
		if images[i].name = filepath.Clean(image.path); !filepath.IsAbs(image.path) {
			images[i].name = filepath.Join(here, image.path)
		}
		if i == 0 {
			common = filepath.Dir(images[i].name)
		}
		for common != "/" && !strings.HasPrefix(images[i].name, common+"/") && err == nil {
			common = filepath.Dir(common)
		}
	}
	for i := range images {
		images[i].name = strings.TrimPrefix(images[i].name, common)
	}
	return err
}

// label is the nearest folder on the image's path that is named good or defect, in any letter case.
func (f foundImage) label() string {
	folder := filepath.Dir(f.path)
	if folder == "." {
		here, _ := os.Getwd()
		folder = filepath.Base(here)
	}
	for _, name := range slices.Backward(strings.Split(strings.ToLower(folder), "/")) {
		if name == "good" || name == "defect" {
			return name
		}
	}
	return ""
}
