// Each fault that a controller can report, for the people who live with it: [tone, what, what to do].

const HAND = "Test the water with your hand before you use it.";

/** The owner of a `pc` has nobody to call, no installed sensors, and no button. */
function table(tank, pc) {
  const call = pc ? "See what “hypocaust heat” has printed." : "Tell whoever looks after your heater.";
  const ifItStays = `If this stays, ${call[0].toLowerCase()}${call.slice(1)}`;
  const careful = `The heater carries on with care, and may give less heat. ${call}`;
  const probe = ["warn", "A temperature sensor is not working properly", careful];
  return {
    "over-temperature": tank
      ? ["bad", "The water is too hot", `Heating has stopped. The taps may scald. ${HAND} ${call}`]
      : ["bad", "The room is too hot", "Heating has stopped. Air the room, and keep the sun off the sensor."],
    "sink-over-temperature": [
      "bad",
      "The heater itself is too hot",
      "Take away anything that covers it or blocks its air, and let it cool.",
    ],
    "rise-without-heat": [
      "bad",
      "It is warming up although it should be off",
      `${tank ? `Switch it off at the wall or the fuse box. ${HAND}` : "Unless the sun is on it, switch it off at the wall."} ${call}`,
    ],
    "heat-without-rise": [
      "warn",
      "It is heating, but not getting warmer",
      `Check that ${tank ? "no hot tap is running, and that " : ""}its switch and fuse are on. ${ifItStays}`,
    ],
    "no-reading": [
      "bad",
      "The temperature cannot be read",
      `Heating has stopped until it can. ${pc ? "Check the thermometer, its battery and its connection." : call}`,
    ],
    "probe-lost": probe,
    "frozen-probe": pc
      ? ["bad", "The thermometer seems stuck", "It has read the same for a day. Heating has stopped until it changes."]
      : probe,
    "probe-displaced": ["warn", "A temperature sensor seems to have slipped out of place", careful],
    "implausible-reading": probe,
    "probes-disagree": probe,
    "flash-failed": [
      "warn",
      "The heater cannot save changes",
      `It keeps heating as it was last set. ${pc ? "Check that the disk is not full." : call}`,
    ],
    "settings-reset": [
      "warn",
      "A setting has gone back to its default",
      "Check the settings on this page. Changing any of them clears this message.",
    ],
    "hygiene-overdue": [
      "warn",
      "The tank is overdue for its hot disinfection",
      `Leave the heater on for a day, so that it can do it. ${ifItStays}`,
    ],
    "remote-probe-lost": [
      "warn",
      "The room's thermometer is not being heard",
      "Check its battery. The heater uses its own sensor meanwhile.",
    ],
    "board-silent": ["warn", "One of its computers does not start", `It may give less heat. ${call}`],
    // These two are the coordinator's alarms.
    "too-cold": [
      "warn",
      "It has been too cold for over three hours",
      `${tank ? "Try a boost." : "Check that the windows and doors are shut."} ${ifItStays}`,
    ],
    "reboot-loop": ["warn", "The heater keeps restarting", `Check that its plug is firmly in. ${call}`],
    "other-fault": ["warn", "The heater reports a fault", call],
  };
}

export function advice(heater) {
  const { kind, pc, latched } = heater.latest ?? {};
  const known = table(kind === "tank", pc);
  const lock = ` It stays off until the cause is put right and ${pc ? "it is started again" : "its button is held for three seconds"}.`;
  const names = [...heater.faults, ...heater.concerns.filter((name) => ["too-cold", "reboot-loop"].includes(name))];
  return names.map((name, place) => {
    const [tone, what, todo] = known[Object.hasOwn(known, name) ? name : "other-fault"];
    return latched && place === 0 ? { name, tone: "bad", what, todo: todo + lock } : { name, tone, what, todo };
  });
}
