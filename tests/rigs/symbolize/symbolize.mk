SYMBOLIZE := $(BUILD)/tests/rigs/symbolize/symbolize

test-programs: $(SYMBOLIZE)

$(SYMBOLIZE): $(SYMBOLIZE).o $(BUILD)/libhotview.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) $(LDLIBS)

-include $(SYMBOLIZE).d
