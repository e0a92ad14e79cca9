// Each fault that a controller can report, for the people who live with it: [tone, what, what to do].

const CALL = "Tell whoever looks after your heater.";
const HAND = "Test the water with your hand before you use it.";
const PROBE = ["warn", "A temperature sensor is not working properly", `The heater carries on with care, and may give less heat. ${CALL}`];

const FAULTS = {
  "over-temperature": (tank) => ["bad", tank ? "The water is too hot" : "The room is too hot",
    tank ? `Heating has stopped. The taps may scald. ${HAND} ${CALL}` : "Heating has stopped. Air the room, and keep the sun off the heater's sensor."],
  "sink-over-temperature": () => ["bad", "The heater itself is too hot", "Take away anything that covers it or blocks its air, and let it cool."],
  "rise-without-heat": (tank) => ["bad", "It is warming up although it should be off",
    `${tank ? `Switch it off at the wall or the fuse box. ${HAND}` : "Unless the sun is on it, switch it off at the wall."} ${CALL}`],
  "heat-without-rise": (tank) => ["warn", "It is heating, but not getting warmer",
    `Check that ${tank ? "no hot tap is running, and that " : ""}its switch and fuse are on. If this stays: ${CALL.toLowerCase()}`],
  "no-reading": (_, pc) => ["bad", "The temperature cannot be read",
    `Heating has stopped until it can. ${pc ? "Check the thermometer, its battery and its connection." : CALL}`],
  "probe-lost": () => PROBE,
  "frozen-probe": () => PROBE,
  "probe-displaced": () => ["warn", "A temperature sensor seems to have slipped out of place", PROBE[2]],
  "implausible-reading": () => PROBE,
  "probes-disagree": () => PROBE,
  "flash-failed": () => ["warn", "The heater cannot save changes", `It keeps heating as it was last set. ${CALL}`],
  "settings-reset": () => ["warn", "A setting has gone back to its default", "Check the settings below. Changing any of them clears this message."],
  "hygiene-overdue": () => ["warn", "The tank is overdue for its hot disinfection",
    `Leave the heater on, so that it can do it. If this is still here tomorrow: ${CALL.toLowerCase()}`],
  "remote-probe-lost": () => ["warn", "The room's thermometer is not being heard", "Check its battery. The heater uses its own sensor meanwhile."],
};

export function advice(heater) {
  const { kind, pc, latched } = heater.latest ?? {};
  const found = heater.faults.map((name, place) => {
    const [tone, what, todo] = Object.hasOwn(FAULTS, name) ? FAULTS[name](kind === "tank", pc) : ["warn", "The heater reports a fault", CALL];
    const locked = latched && place === 0 && " It stays off until the cause is put right and its button is held for three seconds.";
    return { name, tone, what, todo: todo + (locked || "") };
  });
  const add = (name, what, todo) => heater.concerns.includes(name) && found.push({ name, tone: "warn", what, todo });
  add("too-cold", "It has been too cold for over three hours",
    `${kind === "tank" ? "Try a boost." : "Check that the windows and doors are shut."} If that does not help: ${CALL.toLowerCase()}`);
  add("reboot-loop", "The heater keeps restarting", `Check that its plug is firmly in. ${CALL}`);
  return found;
}
