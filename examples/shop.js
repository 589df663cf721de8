// The guide's Node service. It runs until it is killed.

const catalog = Array.from({length : 2000}, (_, id) => ({id, name : `item ${id}`}));

/** @param {string} name */
function findItem(name)
{
    return catalog.filter(item => item.name.toUpperCase() === name).length;
}

for (;;)
    findItem("ITEM 1999");
