// Runs that differ only in their seeds are a group, with one name and one colour.

import { looks } from "bohta/colours";

/** @param {RunComparison} comparison */
export function groupsOf({ groups }) {
  const all = looks(groups.map((_, place) => String(place)));
  return groups.map((group, place) => {
    const others = group.runs.length - 1;
    return { ...group, look: all[place], name: others ? `${group.runs[0]} and ${others} more` : group.runs[0] };
  });
}
