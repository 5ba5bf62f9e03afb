# HTCondor's commands, in a folder of their own so that they never hide a real HTCondor.

COMPAT_TOOLS := set_memory

all: $(addprefix $(BUILD)/compat/,$(COMPAT_TOOLS))

$(BUILD)/compat/%: fs/compat/wrapper.sh
	@install -D $< $@
