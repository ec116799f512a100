package media

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/route/route/internal/adapter"
)

// WriteLines writes one line of JSON for each decision.
func (r *DecideResult) WriteLines(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, decision := range r.Decisions {
		if err := encoder.Encode(decision); err != nil {
			return err
		}
	}
	return nil
}

// WriteCSV writes the decisions with a column for each of the named questions.
func (r *DecideResult) WriteCSV(w io.Writer, questions []string) error {
	out := csv.NewWriter(w)
	write := func(id string, answer func(question string) string, bucket, fault string) {
		cells := []string{asText(id)}
		for _, name := range questions {
			cells = append(cells, asText(answer(name)))
		}
		_ = out.Write(append(cells, bucket, asText(fault))) // Error reports it.
	}
	write("id", func(name string) string { return name }, "bucket", "error")
	for _, d := range r.Decisions {
		write(d.ID, func(name string) string { return valueOf(d.Answers[name]) }, string(d.Bucket), d.Error)
	}
	out.Flush()
	return out.Error()
}

func valueOf(answer adapter.Answer) string {
	for _, number := range []*float64{answer.Probability, answer.Score} {
		if number != nil {
			return strconv.FormatFloat(*number, 'f', -1, 64)
		}
	}
	return answer.Choice
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}
