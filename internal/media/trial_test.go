package media

import (
	"math"
	"testing"
)

func TestPrecisionComesFromTheHalfThatPickedNothing(t *testing.T) {
	// Dealt in this order, the first half is sorted perfectly, and the second has one yes in four wrong.
	var samples []sample
	add := func(label bool, probabilities ...float64) {
		for _, probability := range probabilities {
			samples = append(samples, sample{digest{byte(len(samples))}, label, probability})
		}
	}
	add(true, 0.9, 0.95, 0.8, 0.85, 0.7, 0.7)
	add(false, 0.1, 0.99, 0.2, 0.5, 0.3, 0.3)
	result := TrialResult{Precision: 0.95}
	result.measure(samples)
	if *result.Cutoffs.Yes != 0.7 || *result.Cutoffs.No != 0.3 {
		t.Errorf("cutoffs %g and %g, want 0.7 and 0.3", *result.Cutoffs.Yes, *result.Cutoffs.No)
	}
	if *result.Yes.Precision != 0.75 || math.Abs(*result.Yes.AtLeast-0.3006) > 1e-4 || result.No.Items != 1 || result.Middle != 1 {
		t.Errorf("got %+v, at least %g", result, *result.Yes.AtLeast)
	}
}

func TestAnswersThatSayNothingGiveNoCutoff(t *testing.T) {
	var samples []sample
	for i := range 20 {
		samples = append(samples, sample{digest{byte(i)}, i < 10, 0.5})
	}
	result := TrialResult{Precision: 0.9}
	if result.measure(samples); result.Cutoffs != (Cutoffs{}) || result.Middle != 10 || result.Yes.Precision != nil {
		t.Errorf("got %+v", result)
	}
}

func TestCostsAreWordedForAPerson(t *testing.T) {
	for cost, wanted := range map[Cost]string{
		{}: "$0.00", {USD: 12}: "$12.00", {USD: 0.04}: "$0.04", {USD: 0.03422}: "$0.034", {USD: 0.0000126}: "$0.000013", {USD: 0.0999}: "$0.10",
		{Credits: 2.5}: "3 credits", {Unknown: true}: "unknown", {USD: 1, Unknown: true}: "$1.00 and an unknown amount",
	} {
		if got := cost.String(); got != wanted {
			t.Errorf("%#v is %q, want %q", cost, got, wanted)
		}
	}
}
