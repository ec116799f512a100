// Package picture tells formats of pictures apart, and converts between them.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"strings"

	_ "golang.org/x/image/webp" // It can be read, but not written.
)

const (
	// maxPixels is four times a 4K square.
	maxPixels   = 1 << 26
	jpegQuality = 95
)

// Sniff returns "png", "jpeg", "gif", "webp" or "svg" for the start of such a file, and else "".
func Sniff(data []byte) string {
	kind := http.DetectContentType(data)
	switch format := strings.TrimPrefix(kind, "image/"); format {
	case "png", "jpeg", "gif", "webp":
		return format
	}
	start := bytes.TrimSpace(data[:min(len(data), 1024)])
	if bytes.HasPrefix(start, []byte("<svg")) || bytes.HasPrefix(start, []byte("<?xml")) && bytes.Contains(start, []byte("<svg")) {
		return "svg"
	}
	return ""
}

// Check returns the format of a picture, or an error if it is none or is cut short.
func Check(data []byte) (string, error) {
	switch format := Sniff(data); format {
	case "":
		return "", errors.New("it is not a picture")
	case "svg", "webp": // Only some kinds of WebP can be decoded here.
		return format, nil
	default:
		_, err := decode(data)
		return format, err
	}
}

func decode(data []byte) (image.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && size.Width*size.Height > maxPixels {
		return nil, fmt.Errorf("%d by %d pixels is over the limit", size.Width, size.Height)
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the picture is damaged: %w", err)
	}
	return decoded, nil
}

// Convert returns a picture as PNG, JPEG or GIF. It reports false where it cannot.
func Convert(data []byte, format string) ([]byte, bool) {
	encode := map[string]func(io.Writer, image.Image) error{
		"png": png.Encode,
		"gif": func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
		"jpeg": func(w io.Writer, m image.Image) error {
			return jpeg.Encode(w, onWhite(m), &jpeg.Options{Quality: jpegQuality})
		},
	}[format]
	decoded, err := decode(data)
	var converted bytes.Buffer
	if encode == nil || err != nil || encode(&converted, decoded) != nil {
		return nil, false
	}
	return converted.Bytes(), true
}

// onWhite fills what is transparent, which JPEG would turn black.
func onWhite(m image.Image) image.Image {
	filled := image.NewRGBA(m.Bounds())
	draw.Draw(filled, filled.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(filled, filled.Bounds(), m, m.Bounds().Min, draw.Over)
	return filled
}

// Opaque reports whether a picture is known to have no transparent pixel.
func Opaque(data []byte) bool {
	decoded, _ := decode(data)
	m, ok := decoded.(interface{ Opaque() bool })
	return ok && m.Opaque()
}
