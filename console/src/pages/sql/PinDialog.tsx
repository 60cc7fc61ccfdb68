import { useId, useState } from "react";
import { Code } from "../../components/Code";
import { Button, Field } from "../../components/controls";
import { Dialog } from "../../components/Dialog";
import { toast } from "../../components/Toasts";
import { usePins, type Pin } from "../../results/pins";

export function PinDialog({ pin, isLive, onClose }: { pin: Omit<Pin, "id">; isLive: boolean; onClose: () => void }) {
  const form = useId();
  const [title, setTitle] = useState(pin.title);
  const { add } = usePins();
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" form={form} variant="primary">
        Pin
      </Button>
    </>
  );
  return (
    <Dialog title="Pin to the dashboard" onClose={onClose} actions={actions}>
      <form
        id={form}
        onSubmit={(event) => {
          event.preventDefault();
          add({ ...pin, title });
          toast("Pinned to the Overview");
          onClose();
        }}
      >
        <Field label="Title">
          <input
            required
            value={title}
            onFocus={(event) => event.target.select()}
            onChange={(event) => setTitle(event.target.value)}
          />
        </Field>
      </form>
      <Code sql={pin.sql} />
      <p className="muted small">
        {isLive ? "It updates as its live view changes." : "It runs again every ten seconds."} Pins are kept in this
        browser.
      </p>
    </Dialog>
  );
}
