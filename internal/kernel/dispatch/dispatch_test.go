package dispatch

import "testing"

func TestTheVariableCapsTheInstructionSet(t *testing.T) {
	for _, set := range Available() {
		t.Setenv("CNN_ISA", set.Name)
		if best, err := Best(); err != nil || best.Name != set.Name {
			t.Errorf("CNN_ISA=%s gives %v, %v", set.Name, best, err)
		}
	}
	t.Setenv("CNN_ISA", "sse")
	if _, err := Best(); err == nil {
		t.Error("CNN_ISA=sse is accepted")
	}
}
